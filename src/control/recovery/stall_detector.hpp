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
  void review();
  void on_alarm();
  void on_report(ProcessId process, const Stall& report);

  const saved::StallProbe& save() const { return probe_; }
  void load(const saved::StallProbe& saved) { probe_ = saved; }

 private:
  bool is_waiting_to_open() const;

  const JobView& job_;
  Outbox& out_;
  saved::StallProbe probe_;
};

}  // namespace ductile::control
