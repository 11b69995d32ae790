#pragma once

#include "control/membership/job_view.hpp"

namespace ductile::control {

/// Finds out when ranks on their way to the Reinit region's entry wait for what can never come, as when a
/// replacement communicates before MPIX_Reinit and the survivors do not.
///
/// It probes all ranks again and again. If each has only waited since the last probe, and no frame is under
/// way, nothing can change any more.
class StallDetector {
 public:
  StallDetector(const JobView& job, Outbox& out) : job_(job), out_(out) {}

  /// Keeps an alarm set while the region is waiting to open.
  void review() {
    constexpr os::Nanoseconds interval = 250 * os::millisecond;
    if (probe_.epoch != job_.region.epoch()) {
      probe_.unheard.clear();
    }
    if (is_waiting_to_open() && probe_.unheard.empty()) {
      out_.set_alarm_once(Alarm::Concern::stalled, interval);
    }
  }

  void on_alarm() {
    // Processes outside the region's world could still send to it, so then no stall can be proved.
    const ProcessSet& world = job_.region.world().members;
    if (!is_waiting_to_open() || !job_.members.all_connected() || job_.members.size() != world.size()) {
      return;
    }
    probe_ = {.epoch = job_.region.epoch(), .unheard = world.as_set(), .are_all_stuck = true};
    out_.tell_all(AskStall{probe_.epoch});
  }

  void on_report(ProcessId process, const Stall& report) {
    if (report.epoch != probe_.epoch || probe_.unheard.erase(process) == 0) {
      return;
    }
    probe_.are_all_stuck = probe_.are_all_stuck && report.is_stuck;
    probe_.in_flight += report.sent - report.received;
    if (probe_.unheard.empty() && probe_.are_all_stuck && probe_.in_flight == 0 && is_waiting_to_open()) {
      // MPI_ERRORS_RETURN returns the error, and a program that ignores it would go on with wrong data.
      out_.report(
          "warning: an MPI call before MPIX_Reinit waits for ranks that do not repeat it, and fails; move it "
          "into the resilient function");
      out_.tell_all(Stalled{});
    }
  }

  const saved::StallProbe& save() const { return probe_; }
  void load(const saved::StallProbe& saved) { probe_ = saved; }

 private:
  bool is_waiting_to_open() const {
    return job_.region.recovering() || (job_.region.has_waiters() && !job_.region.is_open());
  }

  const JobView& job_;
  Outbox& out_;
  saved::StallProbe probe_;
};

}  // namespace ductile::control
