#pragma once

#include <sys/stat.h>

#include <array>
#include <thread>

#include "launcher/common/files.hpp"
#include "os/background_thread.hpp"
#include "os/pipe.hpp"

namespace ductile::launcher {

/// A task's standard output or error, as its rank gets it. A file is put behind a pipe. It would otherwise be
/// one of the job's own files, and a restart would go on writing to it and not to the new task's.
class TaskOutput : Pinned {
 public:
  explicit TaskOutput(int stream) : stream_(stream) {
    if (struct stat status{}; ::fstat(stream, &status) == 0 && S_ISREG(status.st_mode)) {
      pipe_ = os::open_pipe();
      relay_ = os::make_background_thread([this] { relay(); });
    }
  }

  /// Waits for the last of the output, so no process that has the pipe may be left.
  ~TaskOutput() {
    pipe_.write_end = {};
    if (relay_.joinable()) {
      relay_.join();
    }
  }

  int descriptor() const { return pipe_.write_end ? pipe_.write_end.get() : stream_; }

 private:
  void relay() {
    std::array<char, 64 * kibibyte> piece;
    for (ssize_t size = 0; (size = ::read(pipe_.read_end.get(), piece.data(), piece.size())) > 0;) {
      if (const int error = write_fully(stream_, {piece.data(), static_cast<Bytes>(size)})) {
        fmt::print(stderr, "ductile: cannot write the task's output: {}\n", os::ErrorText(error).view());
        // The rank's next write fails, as it would have without the pipe.
        pipe_.read_end = {};
      }
    }
  }

  int stream_;
  os::Pipe pipe_;
  std::thread relay_;
};

}  // namespace ductile::launcher
