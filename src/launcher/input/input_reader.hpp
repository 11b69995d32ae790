#pragma once

#include <functional>
#include <memory>
#include <string>

#include "launcher/loop/event_loop.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Reads the launcher's standard input on a thread. Other processes may share the input, so it cannot be made
/// nonblocking. A terminal is read only while the job is in the foreground.
class InputReader : Pinned {
 public:
  /// `arrived` gets the bytes that have been asked for, or an empty string at the input's end.
  InputReader(EventLoop& loop, std::function<void(std::string)> arrived);
  ~InputReader();

  enum class Mode : std::uint8_t {
    nothing,
    /// Only for a pipe: the bytes stay in it.
    peek,
    read
  };

  /// Asks for one peek or read, in place of a request that is still open. What has been read for that request
  /// arrives first.
  void ask(Mode mode);
  /// Whether input is waiting, or on its way to `arrived`.
  bool has_more() const;

 private:
  struct Shared;

  void collect();

  std::function<void(std::string)> arrived_;
  LoopNotifier notifier_;
  std::shared_ptr<Shared> shared_;
};

/// Removes bytes from standard input that a peek has shown.
void skip_input(std::size_t size);

/// Names the pipe that is standard input, uniquely across hosts. The name is empty for any other input, also
/// for a named pipe, whose next writer may well start over.
std::string identify_pipe();

/// Opens /dev/null.
os::Descriptor open_empty_input();

}  // namespace ductile::launcher
