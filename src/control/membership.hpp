#pragma once

#include <cstdint>
#include <map>

#include "base/host_map.hpp"
#include "control/protocol/job_messages.hpp"
#include "control/protocol/job_plan.hpp"

namespace ductile::control {

enum class Phase : std::uint8_t {
  /// Started, and yet to say Hello. A program that does not use MPI stays here.
  started,
  /// Connected, with the world model or a session open.
  in_use,
  /// Connected, with nothing open.
  finalized,
  /// Disconnected with nothing open. A wrapper script may run another MPI program.
  detached,
  /// Disconnected while in use. How it ended is about to be known.
  vanished,
  /// Killed, and due to be replaced.
  failed,
  ended,
};

/// How much the job depends on a process.
enum class Standing : std::uint8_t {
  essential,
  /// Started after the job, and yet to share a communicator with the others.
  newcomer,
  /// No longer in ductile://job, though the program may not have noticed.
  leaver,
  /// A leaver that has been let go.
  released,
  /// Spawned, and disconnected from its parents. It matters only to its own world.
  independent,
};

struct Member {
  Incarnation who;
  Role role;
  HostId host{};
  SetId world{};
  Arrival arrival = Arrival::at_launch;
  Standing standing = Standing::essential;
  Phase phase = Phase::started;
  /// How many MPI programs this incarnation has run. One that came later counts on from its requester's.
  std::uint32_t runs = 0;
  /// How often the process has died of its own fault since the store's last commit.
  std::uint32_t crashes = 0;

  ProcessId process() const { return who.process; }
  bool connected() const { return phase == Phase::in_use || phase == Phase::finalized; }
  bool is_leaving() const { return standing == Standing::leaver || standing == Standing::released; }
  /// False for one that is leaving, or has finalized: its slot is about to be free.
  bool is_staying() const;
  /// Whether the job outlives its death in any case.
  bool is_dispensable() const { return standing == Standing::newcomer || standing == Standing::released; }

  void fields(auto& visit) { visit(who, role, host, world, arrival, standing, phase, runs, crashes); }
};

/// The job's processes and how far each has come. Of those that are gone it keeps only the ones that started
/// the job and ended as its members.
class Membership {
 public:
  Membership() = default;
  explicit Membership(const JobPlan& plan);

  std::uint32_t size() const { return static_cast<std::uint32_t>(members_.size()); }
  const std::map<ProcessId, Member>& all() const { return members_; }
  const Member& operator[](ProcessId process) const { return members_.at(process); }
  bool contains(ProcessId process) const { return members_.contains(process); }
  ProcessSet connected() const;
  ProcessSet live_on(HostId host) const;
  const Placed& placed() const { return placed_; }
  /// How many members a host has, those that have ended included.
  std::uint32_t population_of(HostId host) const;
  /// The hosts that have members who are staying, and how many each has.
  const std::map<HostId, std::uint32_t>& stayers() const { return stayers_; }

  /// Whether this incarnation is the process's latest, and not known to be dead.
  bool is_live(Incarnation who) const;
  bool is_connected(ProcessId process) const { return contains(process) && (*this)[process].connected(); }
  /// Those that are not gone.
  ProcessSet still_there(const ProcessSet& processes) const;
  /// Whether the process has ended or failed for good.
  bool is_gone(ProcessId process) const {
    return !contains(process) || (*this)[process].phase == Phase::ended;
  }
  std::uint32_t count(Phase phase) const;
  bool all_connected() const { return count(Phase::in_use) + count(Phase::finalized) == size(); }
  /// The first member of a world that is in a phase, or null.
  const Member* first_in(SetId world, Phase phase) const;

  /// The most MPI programs that any process has run.
  std::uint32_t runs() const { return runs_; }
  /// A process that has ended without joining an MPI program that others are still in, or null.
  const Member* absentee() const;

  /// Ids for new processes, or none if the job has used up its ids.
  std::optional<ProcessSet> next_ids(std::uint32_t count) const;
  void add(const Member& member);
  void remove(ProcessId process);

  void connect(ProcessId process);
  void set_in_use(ProcessId process, bool open);
  void disconnect(ProcessId process);
  void end(ProcessId process);
  void fail(ProcessId process, bool own_fault);
  void restart(Incarnation who);
  /// Its time grows with all the processes that the job has had.
  void move_to(const std::map<ProcessId, HostId>& hosts);
  /// Each then counts as on its predecessor's host, which keeps the map short. Some member must be left.
  void forget_places_of_gone();
  void forgive_crashes();
  void set_standing(ProcessId process, Standing standing);
  /// Changes the standing of a member that has the one before.
  void promote(ProcessId process, Standing before, Standing after);
  void set_world(ProcessId process, SetId world) { members_.at(process).world = world; }

  void fields(auto& visit) {
    visit(members_, counts_, job_, arrivals_, runs_, has_crashes_, earliest_leaver_, placed_, populations_,
          stayers_);
  }

 private:
  void move(ProcessId process, Phase phase);
  /// A member is counted out before it changes, and counted in afterwards.
  void count_in(const Member& member);
  void count_out(const Member& member);

  std::map<ProcessId, Member> members_;
  std::map<Phase, std::uint32_t> counts_;
  JobNumber job_{};
  std::uint32_t arrivals_ = 0;
  std::uint32_t runs_ = 0;
  bool has_crashes_ = false;
  /// Of the processes that have ended, one that ran the fewest MPI programs.
  std::optional<ProcessId> earliest_leaver_;
  Placed placed_;
  std::map<HostId, std::uint32_t> populations_;
  std::map<HostId, std::uint32_t> stayers_;
};

}  // namespace ductile::control
