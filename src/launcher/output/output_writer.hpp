#pragma once

#include <memory>
#include <string_view>

#include "base/ids.hpp"
#include "launcher/loop/event_loop.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Writes without blocking the event loop. A pipe or terminal is shared with other programs, which would
/// break if it were made nonblocking, so a thread does the waiting.
class OutputWriter : Pinned {
 public:
  /// `progressed` is called when the backlog has shrunk or writing has failed.
  OutputWriter(EventLoop& loop, os::Descriptor file, Callback progressed);
  /// What has not been written by now is dropped.
  ~OutputWriter();

  void write(std::string_view text);
  Bytes backlog() const;
  /// The errno of the first failure, after which all text is dropped, or 0.
  int error() const;

 private:
  struct Shared;

  static void write_in_background(const std::shared_ptr<Shared>& shared);

  LoopNotifier progressed_;
  /// The thread may be stuck in a write for ever, so it is never joined and keeps what it needs alive.
  std::shared_ptr<Shared> shared_;
  bool is_regular_file_;
  bool thread_started_ = false;
};

}  // namespace ductile::launcher
