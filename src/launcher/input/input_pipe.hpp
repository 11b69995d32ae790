#pragma once

#include <functional>
#include <optional>

#include "launcher/input/messages.hpp"
#include "launcher/loop/event_loop.hpp"
#include "os/pipe.hpp"

namespace ductile::launcher {

/// An agent's pipe to the rank that reads standard input.
class InputPipe : Pinned {
 public:
  /// No handler may destroy the pipe.
  struct Handlers {
    std::function<void(const InputTaken&)> report;
    /// Gives the pid of what was started for the reader, or 0.
    std::function<pid_t()> find_reader;
    /// Called when the reader waits for input that is never going to come.
    Callback starved;
  };

  InputPipe(EventLoop& loop, std::uint32_t serial, Handlers handlers);

  const os::Descriptor& read_end() const { return ends_.read_end; }
  void take(const InputBytes& order);
  /// Tells mpiexec how far the reader has come.
  void report();

 private:
  void write_some();
  void look_at_reader();
  Bytes count_unread() const;

  Handlers handlers_;
  os::Pipe ends_ = os::open_pipe();
  std::optional<DescriptorWatch> room_;
  Timer look_;
  os::Nanoseconds look_interval_ = 0;
  InputTaken state_;
  std::string backlog_;
  InputBytes::Then then_{};
};

}  // namespace ductile::launcher
