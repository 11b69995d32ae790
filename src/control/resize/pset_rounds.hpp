#pragma once

#include "control/membership/job_view.hpp"
#include "control/membership/sets.hpp"

namespace ductile::control {

/// Answers MPIX_Comm_create_from_pset. Callers with one set and tag wait in a round, which closes when they
/// can agree on a version of the set, and makes them a communicator. The rounds of one set and tag are a
/// series. docs/reference/mpix/process-sets.md has the rules.
class PsetRounds {
 public:
  PsetRounds(const JobView& job, Outbox& out, Membership& members, Sets& sets)
      : job_(job), out_(out), members_(members), sets_(sets) {}

  /// Throws an Error if there is no such set.
  void join(const Asker& asker, const JoinRound& request);
  /// A review must follow, once all processes that have gone together are noted.
  void note_gone(ProcessId process);
  /// The process waits in MPI_Finalize for the rest of its world.
  void note_finalizing(ProcessId process);
  /// Closes the rounds that can close, and tells communicators that they are out of date. It is needed
  /// whenever a set has a new version or a process has gone.
  void review();
  bool withdraw(const Askers& askers);
  /// If that asker waits in a round, all who wait in it are refused.
  void time_out(const Asker& asker);

  /// Whether the program makes communicators from ductile://job, and the newest version that it has taken.
  bool follows_job() const { return state_.follows_job; }
  std::uint32_t job_version_taken() const { return state_.job_version_taken; }
  /// Numbers a new communicator, for Admitted.
  std::uint64_t next_number() { return ++state_.latest_number; }

  const saved::PsetRounds& save() const { return state_; }
  void load(const saved::PsetRounds& saved) { state_ = saved; }

 private:
  using Series = saved::RoundSeries;
  using Table = decltype(saved::PsetRounds::series);

  /// An immutable set counts as having only the version 0.
  std::uint32_t newest(const Series& series) const { return sets_.newest_version(series.set); }
  Description describe(const Series& series, std::uint32_t version) const;
  /// Whether all of the processes wait in the round, except those that are gone or were dismissed.
  bool are_waiting(const Series& series, const ProcessSet& processes) const;
  /// Whether the absent members cannot end, because they wait in MPI_Finalize for one that waits in the
  /// round.
  bool is_awaited_by_all_absent(const Series& series) const;
  bool has_newer_ready(const Series& series) const;

  void add_waiter(Series& series, const Asker& asker);
  /// Forgets the series if it is over, and returns the next.
  Table::iterator review(Table::iterator position);
  void advance(Series& series);
  bool try_to_close(Series& series, std::uint32_t version);
  /// Dismisses the waiters that no version after this one holds.
  void dismiss_left_out(Series& series, std::uint32_t version);
  /// Gives the asker MPI_COMM_NULL.
  void dismiss(Series& series, const Asker& asker);

  const JobView& job_;
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  saved::PsetRounds state_;
};

}  // namespace ductile::control
