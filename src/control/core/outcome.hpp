#pragma once

#include <fmt/core.h>

#include <csignal>
#include <optional>
#include <string>
#include <utility>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"
#include "os/signal_name.hpp"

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
  bool has_forwarded(int signal) const { return state_.forwarded_signals.contains(signal); }
  /// Whether any process has ended in good order.
  bool has_had_success() const { return state_.has_had_success; }

  void note_success() { state_.has_had_success = true; }

  /// The job goes on. Only the first error sets the exit status, and only its reason is reported.
  void note_error(int status, std::string reason) {
    if (!state_.status) {
      state_.status = status;
      out_.report(std::move(reason));
    }
  }

  /// Ends the job now.
  void fail_job(int status, std::string reason) {
    state_.status = state_.status.value_or(status);
    out_.report(std::move(reason));
    finish();
  }

  /// Ends the job with the status that it has come to.
  void finish() {
    finished_ = true;
    out_.record("end", {{"status", state_.status.value_or(0)}});
    out_.emit(Finish{state_.status.value_or(0)});
  }

  /// Ends a job that has been saved and is to stop.
  void finish_as_saved() {
    state_.status = exit_status::saved;
    finish();
  }

  /// Ends this controller's work. The launcher goes on with another, from the newest checkpoint.
  void return_to_checkpoint(ReturnToCheckpoint order) {
    finished_ = true;
    out_.emit(std::move(order));
  }

  void forward(int signal) {
    state_.forwarded_signals.insert(signal);
    if (signal == SIGUSR1 || signal == SIGUSR2) {
      out_.emit(SignalAll{signal});
    } else if (!stopping()) {
      stop(signal);
    } else if (signal == SIGINT) {
      fail_job(exit_status::signal_base + signal, "interrupted again; killing the ranks that are left");
    }
  }

  void set_time_limit_alarm() {
    if (limits_.time) {
      out_.emit(Alarm{Alarm::Concern::time_limit, *limits_.time});
    }
  }

  void reach_time_limit(os::Nanoseconds limit) {
    if (!stopping()) {
      state_.status.reset();
      note_error(exit_status::time_limit,
                 fmt::format("the job has reached its time limit of {:g} s", in_seconds(limit)));
      stop(SIGTERM);
    }
  }

  void end_grace_period() {
    fail_job(exit_status::signal_base + *stop_signal_,
             fmt::format("killing the ranks that are left {:g} s after {}", in_seconds(limits_.grace_period),
                         os::signal_name(*stop_signal_)));
  }

  const saved::Outcome& save() const { return state_; }
  void load(const saved::Outcome& saved) { state_ = saved; }

 private:
  static double in_seconds(os::Nanoseconds time) { return static_cast<double>(time) / os::second; }

  void stop(int signal) {
    stop_signal_ = signal;
    out_.emit(SignalAll{signal});
    out_.emit(Alarm{Alarm::Concern::grace_period, limits_.grace_period});
  }

  Outbox& out_;
  const Limits& limits_;
  saved::Outcome state_;
  std::optional<int> stop_signal_;
  bool finished_ = false;
};

}  // namespace ductile::control
