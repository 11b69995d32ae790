#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/checkpoint/checkpoints.hpp"
#include "control/membership/placement.hpp"

namespace ductile::control {

/// Puts the job's events in one order: an event goes in, actions come out. It has no socket, clock or thread.
///
/// It is made of machines, each of which owns a part of the job's state. The folders here hold them by
/// subject, and controller.cpp joins them. An assignment ends the life of all references into the controller.
class Controller {
 public:
  explicit Controller(JobPlan plan = {});
  /// `restart` comes next.
  explicit Controller(const ControllerSnapshot& snapshot);
  Controller(Controller&& other) noexcept;
  Controller& operator=(Controller&& other) noexcept;
  ~Controller();

  Actions start();
  /// In place of `start`, for a controller from a snapshot. The processes of each bundle stay on one host.
  Actions restart(const std::vector<Host>& hosts, const Limits& limits,
                  const std::vector<ProcessSet>& bundles = {});

  Actions handle(const Event& event);

  /// For StorageOrder::Step::write. A snapshot is also complete whenever a checkpoint could begin.
  ControllerSnapshot snapshot() const;
  bool could_begin_checkpoint() const;

  const JobPlan& plan() const { return job().plan(); }
  const Membership& members() const { return job().members; }
  /// The newest version of ductile://job.
  ProcessSet job_processes();
  const SegmentLedger& segments() const;
  /// As "rank 3 on node7".
  std::string name(ProcessId process) const { return job().name(process); }
  Epoch epoch() const { return job().region.epoch(); }
  Checkpoints::State checkpoint_state() const;
  bool checkpoint_holds_job() const;
  /// The hosts to which an evacuation of that host would now move its processes.
  std::set<HostId> heirs_of(HostId host) const;
  /// Whether the job would now outlive the loss of a host.
  bool can_recover() const { return plan().limits.on_failure != OnFailure::abort || job().region.protects(); }
  /// How many quiesce rounds have ended with a new attachment.
  std::uint32_t completed_rounds() const;

 private:
  struct Machines;

  const JobView& job() const;

  std::unique_ptr<Machines> machines_;
};

}  // namespace ductile::control
