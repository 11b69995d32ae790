#pragma once

#include <optional>
#include <set>
#include <string>

#include "control/protocol/job_messages.hpp"
#include "os/clock.hpp"

namespace ductile::control {

/// How the job ends: its exit status, which the first misfortune decides, and the orderly stop after a signal
/// or the time limit.
class Outcome {
 public:
  explicit Outcome(os::Nanoseconds grace_period = 0) : grace_period_(grace_period) {}

  void set_grace_period(os::Nanoseconds period) { grace_period_ = period; }

  bool finished() const { return finished_; }
  /// Whether the ranks have been asked to end. Each then has the grace period, whatever the others do.
  bool stopping() const { return stop_signal_.has_value(); }
  /// A rank that dies of a signal that the job itself passed on has not failed.
  bool has_forwarded(int signal) const { return forwarded_.contains(signal); }

  /// Records a status other than 0, and reports the first one's reason. The job goes on.
  void blemish(int status, std::string reason, Actions& actions);
  /// Ends the job now.
  void end(int status, std::string reason, Actions& actions);
  /// Ends the job with the status that it has come to.
  void finish(Actions& actions);

  /// Ends a job that has been saved and is to stop.
  void suspend(Actions& actions);

  /// Hands a job that has failed to another controller.
  void abdicate(ReturnToCheckpoint order, Actions& actions);

  void forward(int signal, Actions& actions);
  void reach_time_limit(os::Nanoseconds limit, Actions& actions);
  void end_grace_period(Actions& actions);

  void fields(auto& visit) { visit(grace_period_, status_, stop_signal_, forwarded_, finished_); }

 private:
  void stop(int signal, Actions& actions);

  os::Nanoseconds grace_period_;
  std::optional<int> status_;
  std::optional<int> stop_signal_;
  std::set<int> forwarded_;
  bool finished_ = false;
};

}  // namespace ductile::control
