#include "control/core/outcome.hpp"

#include <fmt/core.h>

#include <csignal>
#include <utility>

#include "os/signal_name.hpp"

namespace ductile::control {
namespace {

double in_seconds(os::Nanoseconds time) {
  return static_cast<double>(time) / os::second;
}

}  // namespace

void Outcome::note_error(int status, std::string reason) {
  if (!status_) {
    status_ = status;
    out_.report(std::move(reason));
  }
}

void Outcome::fail_job(int status, std::string reason) {
  status_ = status_.value_or(status);
  out_.report(std::move(reason));
  finish();
}

void Outcome::finish() {
  finished_ = true;
  out_.record("end", {{"status", status_.value_or(0)}});
  out_.emit(Finish{status_.value_or(0)});
}

void Outcome::finish_as_saved() {
  status_ = exit_status::saved;
  finish();
}

void Outcome::return_to_checkpoint(ReturnToCheckpoint order) {
  finished_ = true;
  out_.emit(std::move(order));
}

void Outcome::forward(int signal) {
  forwarded_.insert(signal);
  if (signal == SIGUSR1 || signal == SIGUSR2) {
    out_.emit(SignalAll{signal});
  } else if (!stopping()) {
    stop(signal);
  } else if (signal == SIGINT) {
    fail_job(exit_status::signal_base + signal, "interrupted again; killing the ranks that are left");
  }
}

void Outcome::reach_time_limit(os::Nanoseconds limit) {
  if (!stopping()) {
    status_.reset();
    note_error(exit_status::time_limit,
               fmt::format("the job has reached its time limit of {:g} s", in_seconds(limit)));
    stop(SIGTERM);
  }
}

void Outcome::end_grace_period() {
  fail_job(exit_status::signal_base + *stop_signal_,
           fmt::format("killing the ranks that are left {:g} s after {}", in_seconds(limits_.grace_period),
                       os::signal_name(*stop_signal_)));
}

void Outcome::stop(int signal) {
  stop_signal_ = signal;
  out_.emit(SignalAll{signal});
  out_.emit(Alarm{Alarm::Concern::grace_period, limits_.grace_period});
}

void Outcome::set_time_limit_alarm() {
  if (limits_.time) {
    out_.emit(Alarm{Alarm::Concern::time_limit, *limits_.time});
  }
}

void Outcome::load(const saved::Outcome& saved) {
  status_ = saved.status;
  forwarded_ = saved.forwarded_signals;
  has_had_success_ = saved.has_had_success;
}

}  // namespace ductile::control
