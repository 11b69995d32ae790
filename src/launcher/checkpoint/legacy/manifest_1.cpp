// In manifest 1 the snapshot is the private members of that release's controller, which
// tests/unit/launcher/checkpoint/stored/manifest-1.txt lists class by class. Each function here reads one
// class, and skips its indices and whatever else today's snapshot leaves out. Records whose layout is still
// the same are read as today's types, so a change to one of those needs a copy of its old layout here.

#include "launcher/checkpoint/legacy/manifest_1.hpp"

#include <tuple>

namespace ductile::launcher::legacy {
namespace {

using namespace control;
using std::map;
using std::optional;
using std::pair;
using std::uint32_t;
using std::uint64_t;
using std::vector;

/// Fields that are read and dropped.
template <class... Fields>
struct Dropped {
  std::tuple<Fields...> values;

  void fields(auto& visit) { std::apply(visit, values); }
};

template <class T>
T read(wire::Reader& reader) {
  T value{};
  reader(value);
  return value;
}

template <class... Fields>
void skip(wire::Reader& reader) {
  (read<Fields>(reader), ...);
}

void read_membership(wire::Reader& reader, saved::Membership& to) {
  for (const auto& [process, member] : read<map<ProcessId, Member>>(reader)) {
    to.members.push_back(member);
  }
  skip<map<Phase, uint32_t>, JobNumber, uint32_t>(reader);
  reader(to.most_runs);
  skip<bool, optional<ProcessId>>(reader);
  reader(to.placed);
  skip<map<HostId, uint32_t>, map<HostId, uint32_t>>(reader);
}

void read_sets(wire::Reader& reader, saved::Sets& to) {
  const auto runs = read<vector<ProcessSet::Run>>(reader);
  uint32_t next = 0;
  for (const uint32_t end : read<vector<uint32_t>>(reader)) {
    for (ProcessSet& set = to.sets.emplace_back(); next < end; ++next) {
      set.append(runs.at(next).first, runs.at(next).size);
    }
  }
  reader(to.chains, to.departures);
}

void read_job_state(wire::Reader& reader, ControllerSnapshot& to) {
  reader(to.plan);
  read_membership(reader, to.membership);
  read_sets(reader, to.sets);
  // Region.
  reader(to.region.world);
  to.region.is_open = read<std::uint8_t>(reader) == 1;
  reader(to.region.epoch);
  skip<Epoch>(reader);
  reader(to.region.waiters);
  // Attachments.
  skip<uint32_t, Generation>(reader);
  to.attachments = read<map<uint32_t, saved::Attachments>>(reader).at(1);
  // Outcome.
  skip<std::int64_t>(reader);
  reader(to.outcome.status);
  skip<optional<std::int32_t>>(reader);
  reader(to.outcome.forwarded_signals);
  skip<bool>(reader);

  reader(to.failures, to.pending_alarms, to.outcome.has_had_success);
  skip<vector<JobNumber>, uint64_t>(reader);
}

void read_segment_ledger(wire::Reader& reader, saved::Segments& to) {
  using Sized = pair<Bytes, SegmentId>;
  skip<map<HostId, pair<Bytes, Bytes>>>(reader);
  for (auto left = read<uint32_t>(reader); left > 0; --left) {
    saved::Segment& segment = to.segments[read<SegmentId>(reader)];
    reader(segment.size, segment.holders, segment.future_holder, segment.lease, segment.borrower,
           segment.epoch);
    skip<uint32_t>(reader);
    reader(segment.is_reusable, segment.idle_since);
  }
  skip<map<pair<HostId, uint64_t>, SegmentId>, map<HostId, Sized>, map<ProcessId, Sized>>(reader);
  reader(to.loans, to.next_id, to.latest_lease);
  skip<uint64_t, map<HostId, vector<SegmentId>>, vector<HostId>>(reader);
}

void read_store_copies(wire::Reader& reader, vector<saved::CommitPart>& to) {
  for (const auto& [asker, held] : read<map<Asker, pair<saved::CommitPart, vector<CopyId>>>>(reader)) {
    to.push_back(held.first);
  }
  skip<vector<Asker>, map<CopyId, Dropped<SegmentId, HostId, optional<Asker>>>, map<HostId, CopyId>,
       vector<HostId>, uint64_t, uint32_t, bool, bool, bool>(reader);
}

void read_desk(wire::Reader& reader, ControllerSnapshot& to) {
  reader(to.collectives.gatherings);
  read_segment_ledger(reader, to.store.segments);
  reader(to.store.names);
  read_store_copies(reader, to.store.uncopied_commits);
  reader(to.dictionaries);
  skip<map<pair<std::string, std::string>, Asker>, Bytes>(reader);
  reader(to.ports, to.pset_rounds, to.group_barriers, to.set_changes, to.spawns, to.collectives.revocations);
}

void read_rollbacks(wire::Reader& reader, uint32_t& recoveries) {
  skip<vector<std::string>>(reader);
  reader(recoveries);
  skip<optional<ClientId>, uint32_t, uint32_t, optional<uint32_t>, vector<HostId>, bool, std::string>(reader);
}

void read_quiesce_round(wire::Reader& reader, saved::Quiescing& to) {
  skip<uint32_t, std::uint8_t>(reader);
  reader(to.latest_round, to.completed_rounds, to.askers);
  skip<map<ProcessId, Drained>, uint64_t, vector<ProcessId>>(reader);
}

/// While a checkpoint was written, only two kinds of event could be postponed: a Hello, which is the kind 0,
/// and a message from another job.
void skip_postponed_events(wire::Reader& reader) {
  for (auto left = read<uint32_t>(reader); left > 0; --left) {
    read<std::uint16_t>(reader) == 0 ? skip<Incarnation>(reader) : skip<ProcessId, FromRank>(reader);
  }
}

void read_checkpoints(wire::Reader& reader, saved::Checkpoints& to) {
  using Wishes = vector<Dropped<std::uint8_t, bool, uint64_t>>;
  skip<std::uint8_t>(reader);
  reader(to.attempt);
  skip<Attempt, ProcessSet, vector<ProcessId>, Wishes>(reader);
  reader(to.callers);
  skip<Wishes>(reader);
  reader(to.later_callers);
  skip<bool, optional<HostId>, optional<std::string>>(reader);
}

}  // namespace

SnapshotAndAlarms convert_snapshot_1(std::span<const std::byte> bytes) {
  wire::Reader reader(bytes);
  SnapshotAndAlarms converted;
  auto& [to, alarms] = converted;
  read_job_state(reader, to);
  read_desk(reader, to);
  read_rollbacks(reader, to.recoveries);
  reader(to.stall_probe);
  read_quiesce_round(reader, to.quiescing);
  skip_postponed_events(reader);
  // The evacuation.
  skip<optional<Dropped<ClientId, HostId, std::uint8_t, bool>>>(reader);
  reader(to.quiescing.stale_ring_count, to.has_had_false_start);
  read_checkpoints(reader, to.checkpoints);
  reader(alarms);
  reader.expect_end();
  return converted;
}

}  // namespace ductile::launcher::legacy
