#pragma once

// How the launcher sets up its own process, and takes its signals.

#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/ids.hpp"
#include "launcher/loop/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "launcher/process/spawn.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Fills closed standard streams with /dev/null, so that no other file takes their numbers.
void fill_standard_streams();

Environment own_environment();
/// This process's environment, without the variables that stand for mpiexec's flags.
Environment environment_for_ranks();
/// The command `ductile` that is installed beside this one.
std::string path_of_ductile();

/// The path of a file in the lib directory beside this command's bin. It fails unless that allows
/// `access_mode`, which is R_OK or X_OK.
std::string find_in_own_lib(std::string_view name, int access_mode);

/// Forks and continues in the child, while the parent exits at once. The child keeps only the descriptors up
/// to `last_descriptor`.
void leave_parent(int last_descriptor);

/// Raises the limit on descriptors, and blocks the signals that SignalWatch reports. Fails if the limit is
/// too low for that many ranks. No other thread may exist yet.
InheritedState prepare_own_process(std::uint32_t ranks, std::optional<int> checkpoint_signal);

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
