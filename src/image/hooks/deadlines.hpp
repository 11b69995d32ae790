#pragma once

// A program gives deadlines in the job's time, and the kernel needs them in the host's (clocks.hpp). The C
// library passes the kernel the pointer that it was given, and does so again after each signal. So each wait
// gets a pointer to a thread-local timespec. A restart rewrites that timespec, wherever in the wait the
// thread was parked.

#include <ctime>

#include "base/pinned.hpp"
#include "image/hooks/redirection.hpp"

namespace ductile::image {

/// For the timed waits of POSIX and C threads, which no signal interrupts.
Redirections deadline_redirections();

/// The deadline of the wait that this thread is about to make.
class Deadline : Pinned {
 public:
  /// `time` may be null or malformed, and is then passed on.
  Deadline(clockid_t clock, const timespec* time);
  ~Deadline();

  const timespec* on_host() const { return on_host_; }

  /// Each restored thread calls this, once all clocks are restored. A wall-clock deadline is postponed by as
  /// long as the job was stopped, because most such deadlines stand for "so long from now".
  static void move_to_this_host();

  struct InJob {
    clockid_t clock = 0;
    /// Negative if the thread is in no wait.
    timespec time{.tv_sec = -1};
  };

 private:
  /// If this wait is made in a signal handler, the deadline of the wait that the signal has interrupted.
  InJob interrupted_;
  const timespec* on_host_;
};

}  // namespace ductile::image
