#pragma once

#include <csignal>
#include <functional>
#include <optional>

#include "launcher/loop/event_loop.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Blocks the signals that SignalWatch reports, and returns the previous mask. No other thread may exist yet.
sigset_t block_watched_signals(std::optional<int> checkpoint_signal);

/// Reports the signals that concern a job, except those that the launcher was told to ignore, as by nohup.
class SignalWatch : Pinned {
 public:
  SignalWatch(EventLoop& loop, std::optional<int> checkpoint_signal, std::function<void(int)> received);

 private:
  os::Descriptor signals_;
  DescriptorWatch watch_;
};

/// Stops the launcher as Ctrl-Z would have, and returns when it is continued.
void suspend_own_process();

}  // namespace ductile::launcher
