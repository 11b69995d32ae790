#pragma once

#include <optional>
#include <set>
#include <string>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// How the job ends: its exit status, which the first error decides, and the orderly stop after a signal or
/// the time limit.
class Outcome {
 public:
  Outcome(Outbox& out, const Limits& limits) : out_(out), limits_(limits) {}

  /// Whether the controller has given its last action.
  bool finished() const { return finished_; }
  /// Whether the ranks have been asked to end. Each then has the grace period, whatever the others do.
  bool stopping() const { return stop_signal_.has_value(); }
  /// A rank that dies of a signal that the job itself passed on has not failed.
  bool has_forwarded(int signal) const { return forwarded_.contains(signal); }
  /// Whether any process has ended in good order.
  bool has_had_success() const { return has_had_success_; }

  void note_success() { has_had_success_ = true; }
  /// The job goes on. Only the first error sets the exit status, and only its reason is reported.
  void note_error(int status, std::string reason);
  /// Ends the job now.
  void fail_job(int status, std::string reason);
  /// Ends the job with the status that it has come to.
  void finish();
  /// Ends a job that has been saved and is to stop.
  void finish_as_saved();
  /// Ends this controller's work. The launcher goes on with another, from the newest checkpoint.
  void return_to_checkpoint(ReturnToCheckpoint order);

  void forward(int signal);
  void set_time_limit_alarm();
  void reach_time_limit(os::Nanoseconds limit);
  void end_grace_period();

  saved::Outcome save() const { return {status_, forwarded_, has_had_success_}; }
  void load(const saved::Outcome& saved);

 private:
  void stop(int signal);

  Outbox& out_;
  const Limits& limits_;
  std::optional<int> status_;
  std::optional<int> stop_signal_;
  std::set<int> forwarded_;
  bool has_had_success_ = false;
  bool finished_ = false;
};

}  // namespace ductile::control
