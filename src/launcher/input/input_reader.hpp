#pragma once

#include <functional>
#include <memory>
#include <string>

#include "launcher/loop/event_loop.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Reads the launcher's standard input on a thread. Others may share it, so it cannot be made nonblocking. A
/// terminal is read only while the job is in the foreground.
class InputReader : Pinned {
 public:
  /// `arrived` gets what has been asked for, which is empty at the end.
  InputReader(EventLoop& loop, std::function<void(std::string)> arrived);
  ~InputReader();

  enum class Mode : std::uint8_t {
    nothing,
    /// Only for a pipe: the bytes stay in it.
    peek,
    read
  };

  /// It replaces an earlier mode that is still open. What has been read for that one arrives first.
  void ask(Mode mode);

 private:
  struct Shared;

  void collect();

  std::function<void(std::string)> arrived_;
  LoopNotifier notifier_;
  std::shared_ptr<Shared> shared_;
};

/// Removes bytes from standard input that a peek has shown.
void skip_input(std::size_t size);

/// Tells the pipe that is standard input from all others on any host. It is empty for anything else, also for
/// a named pipe, whose next writer may well start over.
std::string identify_pipe();

/// Input that is at its end.
os::Descriptor open_empty_input();

}  // namespace ductile::launcher
