#pragma once

#include "control/membership/job_view.hpp"
#include "control/membership/sets.hpp"
#include "control/questions/dictionaries.hpp"

namespace ductile::control {

/// Keeps the job from hanging when ranks wait for a process that has ended or will never come. Where such a
/// state may be harmless in passing, a check sets an alarm, and acts if it finds the same when `is_overdue`.
class Watchdog {
 public:
  Watchdog(const JobView& job, Outbox& out, Outcome& outcome, Sets& sets, Dictionaries& dictionaries)
      : job_(job), out_(out), outcome_(outcome), sets_(sets), dictionaries_(dictionaries) {}

  /// A process has exited with an error before it began to use MPI, so there is no need for patience.
  void note_false_start() { has_had_false_start_ = true; }

  /// Ranks wait at a barrier of the Reinit region for one that has exited, left or finalized.
  void check_region(bool is_overdue);
  /// A rank has exited without initializing MPI, which other ranks use.
  void check_absentee(bool is_overdue);
  /// Only newcomers are left, and all of them wait for dictionary entries.
  void check_stranded(bool is_overdue);

  bool save() const { return has_had_false_start_; }
  void load(bool has_had_false_start) { has_had_false_start_ = has_had_false_start; }

 private:
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Sets& sets_;
  Dictionaries& dictionaries_;
  bool has_had_false_start_ = false;
};

}  // namespace ductile::control
