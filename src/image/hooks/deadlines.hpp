#pragma once

// A program gives deadlines in the job's time, and the kernel takes them in the host's. The C library hands
// the kernel the very timespec that it was given, and does so again after each signal. So a wait is given one
// that belongs to its thread, and a restart rewrites that, wherever in the wait the thread was parked.

#include <ctime>
#include <vector>

#include "base/pinned.hpp"
#include "image/hooks/redirection.hpp"

namespace ductile::image {

/// For the timed waits of POSIX and C threads, which no signal interrupts.
void add_deadline_redirections(std::vector<Redirection>& redirections);

/// The deadline of the wait that this thread is about to make.
class Deadline : Pinned {
 public:
  /// `time` may be null or malformed, and is then passed on.
  Deadline(clockid_t clock, const timespec* time);
  ~Deadline();

  const timespec* on_host() const { return on_host_; }

  /// For each restored thread, once all clocks are restored. A wait for a time of the wall clock is put off
  /// by as long as the job was stopped: most such times stand for "so long from now".
  static void move_to_this_host();

  struct InJob {
    clockid_t clock = 0;
    /// Negative if the thread is in no wait.
    timespec time{.tv_sec = -1};
  };

 private:
  /// That of the wait in which a signal handler makes this one.
  InJob interrupted_;
  const timespec* on_host_;
};

}  // namespace ductile::image
