#pragma once

#include <cstdint>

#include "messaging/wait.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Decides how a thread waits, from who else wants its processor.
///
///   nobody            spin, since a reply is seen soonest that way
///   other waiters     yield at once, since one of them has the reply
///   one that computes sleep, since a yield would give it a whole time slice, while a wake-up preempts it
///
/// Comparing the numbers of ranks and cores would miss threads and other programs, and would slow two ranks
/// among many that sleep. So the thread watches what its yields do. Waiting threads record each yield in the
/// arena. That tells one long time slice of a computing thread from many short turns of other waiters.
class SpinPolicy {
 public:
  unsigned spin_limit() const { return spin_limit_; }

  bool is_crowded() const { return yields_ >= yields_per_review && spin_limit_ != spins_when_alone; }
  bool is_yielding_too_slow(os::Nanoseconds now) const { return now < avoid_yielding_until_; }
  void yield(os::Nanoseconds now, Endpoints endpoints);
  /// A wait is about to sleep.
  void note_sleep(os::Nanoseconds now);
  /// A wait has ended while it was spinning.
  void note_useful_spin() { useless_spins_ = 0; }

  /// A call such as MPI_Test has found nothing to do.
  void note_idle_test(Endpoints endpoints);

 private:
  static constexpr unsigned yields_per_review = 16;
  static constexpr unsigned spins_when_alone = 1000;
  static constexpr unsigned spins_before_sleep = 300;

  void note_lost_slice(os::Nanoseconds start, os::Nanoseconds end);

  unsigned spin_limit_ = 0;
  unsigned yields_ = 0;
  unsigned idle_tests_ = 0;
  unsigned useless_spins_ = 0;
  std::int64_t times_preempted_ = 0;
  os::Nanoseconds avoid_yielding_for_ = 0;
  os::Nanoseconds avoid_yielding_until_ = 0;
};

}  // namespace ductile::messaging
