#include "control/recovery/stall_detector.hpp"

namespace ductile::control {

bool StallDetector::is_waiting_to_open() const {
  return job_.region.recovering() || (job_.region.has_waiters() && !job_.region.is_open());
}

void StallDetector::review() {
  constexpr os::Nanoseconds interval = 250 * os::millisecond;
  if (probe_.epoch != job_.region.epoch()) {
    probe_.unheard.clear();
  }
  if (is_waiting_to_open() && probe_.unheard.empty()) {
    out_.set_alarm_once(Alarm::Concern::stalled, interval);
  }
}

void StallDetector::on_alarm() {
  // Processes outside the region's world could still send to it, so then no stall can be proved.
  const ProcessSet& world = job_.region.world().members;
  if (!is_waiting_to_open() || !job_.members.all_connected() || job_.members.size() != world.size()) {
    return;
  }
  probe_ = {.epoch = job_.region.epoch(), .are_all_stuck = true};
  for (const ProcessId process : world) {
    probe_.unheard.insert(process);
  }
  out_.tell_all(AskStall{probe_.epoch});
}

void StallDetector::on_report(ProcessId process, const Stall& report) {
  if (report.epoch != probe_.epoch || probe_.unheard.erase(process) == 0) {
    return;
  }
  probe_.are_all_stuck = probe_.are_all_stuck && report.is_stuck;
  probe_.in_flight += report.sent - report.received;
  if (probe_.unheard.empty() && probe_.are_all_stuck && probe_.in_flight == 0 && is_waiting_to_open()) {
    // The Reinit handlers return the error, and a program that ignores it would go on with wrong data.
    out_.report(
        "warning: an MPI call before MPIX_Reinit waits for ranks that do not repeat it, and fails; move it "
        "into the "
        "resilient function");
    out_.tell_all(Stalled{});
  }
}

}  // namespace ductile::control
