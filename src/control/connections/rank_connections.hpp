#pragma once

#include <algorithm>

#include "control/questions/question_dispatcher.hpp"
#include "control/quiesce/quiesce_round.hpp"

namespace ductile::control {

struct RankConnectionsUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Membership& members_;
  Sets& sets_;
  ReinitRegion& region_;
  Attachments& attachments_;
  QuiesceRound& round_;
  SetChanges& changes_;
  Spawns& spawns_;
  QuestionDispatcher& dispatcher_;
};

/// Follows each MPI program from its Hello, which it answers with Welcome, until its socket closes.
class RankConnections : RankConnectionsUses {
 public:
  explicit RankConnections(const RankConnectionsUses& uses) : RankConnectionsUses(uses) {}

  /// Whether a Hello of that process has to wait.
  bool must_wait(ProcessId process) const {
    // A round replaces the attachment that Welcome would name. And a newcomer that ran ahead of its change
    // would not find itself in ductile://job.
    return round_.under_way() || changes_.is_starting(process);
  }

  /// Returns false if the Hello has to wait, and be tried again.
  bool try_to_connect(Incarnation who) {
    if (!members_.is_live(who)) {
      return true;
    }
    const Member& member = members_[who.process];
    if (member.phase == Phase::vanished) {
      outcome_.fail_job(exit_status::error,
                        fmt::format("{} began another MPI program after one that left without finalizing",
                                    job_.name(who.process)));
    } else if (member.phase != Phase::started &&
               (region_.epoch() != Epoch{} || member.arrival != Arrival::at_launch)) {
      out_.tell(who.process, Refused{"after a recovery, or in a process that was started later than its "
                                     "job, there can be no second MPI program; give each its own mpiexec"});
    } else if (must_wait(who.process)) {
      return false;
    } else {
      welcome(who.process);
    }
    return true;
  }

  void set_in_use(ProcessId process, bool open) {
    members_.set_in_use(process, open);
    if (open) {
      spawns_.note_ready(process);
    } else {
      members_.change_standing(process, Standing::leaver, Standing::released);
    }
  }

  void disconnect(Incarnation who) {
    const ProcessId process = who.process;
    if (!members_.is_live(who) || !members_[process].connected()) {
      return;
    }
    members_.disconnect(process);
    region_.withdraw(process);
    round_.on_disconnected(process);
    dispatcher_.forget(ProcessSet::only(process));
    if (members_[process].phase == Phase::vanished) {
      // A wrapper script may outlive its MPI program for as long as it likes, so no exit need follow.
      out_.emit(Alarm{Alarm::Concern::vanished, patience, who});
    }
  }

 private:
  void welcome(ProcessId process) {
    members_.connect(process);
    const Member& member = members_[process];
    const bool is_founder = member.arrival == Arrival::at_launch;
    out_.tell(
        process,
        Welcome{.world = {member.world, sets_[member.world]},
                .program_index = member.role.command ? member.role.command->index : member.role.program,
                .universe_size = job_.limits().processes.value_or(universe_size(member.host)),
                .epoch = region_.epoch(),
                .attachment = is_founder ? attachments_.join(member.runs) : attachments_.of_run(member.runs),
                .arrival = member.arrival,
                .parents = spawns_.parents_of(member.world),
                .tolerates_failures = job_.limits().on_failure == OnFailure::carry_on,
                .failed = job_.failures.all(),
                .placed = members_.placed()});
    if (is_founder) {
      attachments_.retire_previous(member.runs);
    }
  }

  /// A job on one host could use its processors, and a job on several hosts their slots.
  std::uint32_t universe_size(HostId host) const {
    const JobPlan& plan = job_.plan();
    const std::uint64_t room = plan.hosts.size() > 1
                                   ? std::min<std::uint64_t>(job_.resources.slots(), max_processes)
                                   : job_.host(host).processors;
    return static_cast<std::uint32_t>(std::max<std::uint64_t>(plan.seats.size(), room));
  }
};

}  // namespace ductile::control
