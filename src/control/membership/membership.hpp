#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The table of the job's processes, and how far each has come. A process that is gone leaves the table,
/// unless it has ended as an essential member of the Reinit region's world.
class Membership {
 public:
  explicit Membership(JobNumber job) : job_(job) {}

  std::uint32_t size() const { return static_cast<std::uint32_t>(members_.size()); }
  const std::map<ProcessId, Member>& all() const { return members_; }
  const Member& operator[](ProcessId process) const { return members_.at(process); }
  bool contains(ProcessId process) const { return members_.contains(process); }
  ProcessSet connected() const;
  ProcessSet live_on(HostId host) const;
  const Placed& placed() const { return placed_; }
  /// How many members a host has, those that have ended included.
  std::uint32_t population_of(HostId host) const;
  /// How many members on each host keep their slots: all but leavers and those that are done. A host with
  /// none is not listed.
  const std::map<HostId, std::uint32_t>& stayers() const { return stayers_; }

  /// Whether this incarnation is the process's latest, and not known to be dead.
  bool is_live(Incarnation who) const;
  bool is_connected(ProcessId process) const { return contains(process) && (*this)[process].connected(); }
  /// Whether the process has ended or failed for good.
  bool is_gone(ProcessId process) const {
    return !contains(process) || (*this)[process].phase == Phase::ended;
  }
  /// Those of the processes that are not gone.
  ProcessSet still_there(const ProcessSet& processes) const {
    return processes.where([this](ProcessId process) { return !is_gone(process); });
  }
  std::uint32_t count(Phase phase) const;
  bool all_connected() const { return count(Phase::in_use) + count(Phase::finalized) == size(); }
  /// The first member of a world that is in a phase, or null.
  const Member* first_in(SetId world, Phase phase) const;

  /// The most MPI programs that any process has run in turn.
  std::uint32_t runs() const { return runs_; }
  /// A process that has ended without joining an MPI program that others are still in, or null.
  const Member* absentee() const;

  /// Ids for new processes, or none if the job has used up its ids.
  std::optional<ProcessSet> next_ids(std::uint32_t count) const;
  /// Adds the processes with which the job starts.
  void add_founders(const std::vector<Seat>& seats);
  /// Adds processes that start together, and gives them their ranks within their hosts.
  void add(std::span<Member> newcomers);
  void remove(ProcessId process);

  void connect(ProcessId process);

  void set_in_use(ProcessId process, bool open) {
    set_phase(process, open ? Phase::in_use : Phase::finalized);
  }

  void disconnect(ProcessId process);
  void end(ProcessId process);
  void fail(ProcessId process, bool own_fault);
  /// A replacement takes the place of a process that has failed.
  void replace(Incarnation who);
  /// Gives these processes new hosts. The time grows with the number of processes that the job has ever had.
  void move_to(const std::map<ProcessId, HostId>& hosts);
  /// Lists each process that is gone under the host of the process before it, which keeps the HostMap short.
  /// Some member must be left.
  void forget_places_of_gone();
  void reset_crash_counts();
  void set_standing(ProcessId process, Standing standing) { update(process, &Member::standing, standing); }
  /// Does nothing unless the process is a member with the standing `before`.
  void change_standing(ProcessId process, Standing before, Standing after);
  /// These processes now share a communicator, so the newcomers among them become essential.
  void note_shared_communicator(const ProcessSet& processes);
  void set_world(ProcessId process, SetId world) { members_.at(process).world = world; }

  saved::Membership save() const;
  void load(const saved::Membership& saved);

 private:
  /// How many ids the job has given out.
  std::uint32_t arrivals() const { return placed_.birthplaces.size(); }
  void set_phase(ProcessId process, Phase phase) { update(process, &Member::phase, phase); }

  /// For the fields on which the counts depend.
  template <class Value>
  void update(ProcessId process, Value Member::*field, Value value) {
    Member& member = members_.at(process);
    count_out(member);
    member.*field = value;
    count_in(member);
  }

  void count_in(const Member& member);
  void count_out(const Member& member);

  JobNumber job_;
  std::map<ProcessId, Member> members_;
  Placed placed_;
  std::uint32_t runs_ = 0;
  bool has_crashes_ = false;
  /// Of the processes that have ended, one that ran the fewest MPI programs.
  std::optional<ProcessId> earliest_leaver_;
  std::map<Phase, std::uint32_t> counts_;
  std::map<HostId, std::uint32_t> populations_;
  std::map<HostId, std::uint32_t> stayers_;
};

}  // namespace ductile::control
