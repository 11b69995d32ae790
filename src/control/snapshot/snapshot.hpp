#pragma once

// What a checkpoint keeps of the controller. These structs are a stored format: docs/internals/formats.md
// says how to change one. Each machine converts its own state with `save` and `load`. A machine may use a
// record from here as long as that suits it; to keep something else, it defines its own and converts.
//
// There is nothing here that can be computed from the rest, such as an index or a count. Nor is there
// anything that cannot exist while a checkpoint is written (a recovery, a stop, a connection to another job),
// or that a restart drops (an evacuation, copies between hosts, commands that wait for a checkpoint).

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/protocol/asker.hpp"
#include "control/protocol/member.hpp"

namespace ductile::control {
namespace saved {

struct Outcome {
  std::optional<std::int32_t> status;
  std::set<std::int32_t> forwarded_signals;
  bool has_had_success = false;
};

struct Membership {
  std::vector<Member> members;
  std::uint32_t most_runs = 0;
  Placed placed;
};

struct Sets {
  /// By their SetId.
  std::vector<ProcessSet> sets;
  std::map<std::string, std::vector<SetId>, std::less<>> chains;
  /// Processes that have gone, and that the newest version of ductile://job still holds.
  std::vector<ProcessId> departures;
};

struct Failures {
  ProcessSet failed;
  ProcessSet unsettled;
};

struct Region {
  World world;
  bool is_open = false;
  Epoch epoch{};
  std::set<ProcessId> waiters;
};

struct StallProbe {
  Epoch epoch{};
  std::set<ProcessId> unheard;
  bool are_all_stuck = false;
  /// Frames sent less frames received, over the answers so far.
  std::uint64_t in_flight = 0;
};

struct Quiescing {
  std::uint32_t latest_round = 0;
  std::uint32_t completed_rounds = 0;
  /// The ranks that wait for ReattachOver.
  std::vector<ProcessId> askers;
  /// How many processes have left rings in the arena, which only a new arena gets rid of.
  std::uint32_t stale_ring_count = 0;
};

/// Only a job whose ranks are in their first MPI program can be saved, so it has one attachment.
struct Attachments {
  Attachment current;
  std::uint32_t joined = 0;
};

// The store.

struct Segment {
  Bytes size = 0;
  /// The hosts that have all that is committed in the segment.
  std::vector<HostId> holders;
  /// The host to which the whole segment is being copied.
  std::optional<HostId> future_holder;
  Lease lease{};
  /// The latest loan.
  ProcessId borrower{};
  Epoch epoch{};
  bool is_reusable = true;
  /// Orders the idle segments by age. It is 0 while the segment is in use.
  std::uint64_t idle_since = 0;
};

struct Segments {
  std::map<SegmentId, Segment> segments;
  std::set<std::pair<ProcessId, SegmentId>> loans;
  SegmentId next_id{};
  Lease latest_lease{};
};

/// One process's part in a commit.
struct CommitPart {
  Asker asker;
  Party party;
  Commit commit;
};

struct Store {
  Segments segments;
  std::map<std::string, std::vector<Piece>> names;
  std::vector<CommitPart> uncopied_commits;
};

// Resizing.

/// The rounds of MPIX_Comm_create_from_pset with one set and tag.
struct RoundSeries {
  std::uint32_t id = 0;
  std::string set;
  Waiters waiters;
  /// The set's newest version when the present round opened.
  std::uint32_t opened_at = 0;
  /// The processes that have been given MPI_COMM_NULL, and have not called since.
  std::set<ProcessId> dismissed;

  // The rest is about the communicator that the latest round has made.
  std::uint64_t round = 0;
  std::uint32_t version = 0;
  ProcessSet members;
  /// The members that have neither called again nor gone.
  std::set<ProcessId> absent;
  /// The absent members that have called MPI_Finalize.
  std::set<ProcessId> finalizing;
  bool has_one_returned = false;
  bool has_one_ended = false;
  /// Whether a member of that version that was left out has called since.
  bool has_one_come_late = false;
  bool is_outdated = false;

  void fields(auto& visit) {
    visit(id, set, waiters, opened_at, dismissed, round, version, members, absent, finalizing,
          has_one_returned, has_one_ended, has_one_come_late, is_outdated);
  }
};

struct PsetRounds {
  /// By set and tag.
  std::map<std::pair<std::string, std::string>, RoundSeries> series;
  std::uint64_t latest_number = 0;
  std::uint32_t next_series_id = 0;
  bool follows_job = false;
  std::uint32_t job_version_taken = 0;
};

/// The callers of MPI_Comm_create_from_group with one group and tag.
struct GroupBarrier {
  Meet terms;
  Waiters waiters;
};

struct ChangeRequest {
  std::variant<Asker, ResizeAsked> from;
  Operate operation;
};

/// An operation on process sets that has begun.
struct SetChange {
  ChangeRequest request;
  Operated result;
  /// The names of the inputs: those that were given, and their immutable aliases.
  std::vector<std::string> inputs;
  ProcessSet newcomers;
  ProcessSet leavers;
  /// The version of ductile://job in which the change took effect.
  std::uint32_t version = 0;
  /// The leavers that the change took out of ductile://job.
  ProcessSet removed;
  /// Whether the program has learnt of the change by asking.
  bool is_known = false;
};

struct SetChanges {
  std::vector<ChangeRequest> queue;
  /// The change whose newcomers are being started, and which of them have not been yet.
  std::optional<SetChange> starting;
  std::set<ProcessId> unstarted;
  /// The changes that have taken effect, and that somebody may still ask about. The oldest is first.
  std::vector<SetChange> pending;
  /// The set about which the program has last asked.
  std::string watched_set;
};

/// A call of MPI_Comm_spawn.
struct OpenSpawn {
  Asker asker;
  Greeting parents;
  /// The children that have yet to start MPI.
  std::set<ProcessId> unready;
};

// Other questions.

/// A collective question, as far as its party has asked it.
struct Gathering {
  ProcessSet processes;
  std::map<Asker, Question> entries;
  /// The processes that have yet to ask, and how many of each one's members have asked.
  std::map<ProcessId, std::uint32_t> awaited;
};

/// By context and sequence, the oldest first.
using Gatherings = std::multimap<std::pair<std::uint64_t, std::uint64_t>, Gathering>;

struct Collectives {
  Gatherings gatherings;
  /// The latest few, the newest first, so that one is passed on once when many ranks revoke a communicator.
  std::vector<Revoke> revocations;
};

struct Dictionary {
  bool is_for_each_host = false;
  /// A dictionary for the whole job has one table, under `home_host`.
  std::map<HostId, std::map<std::string, std::string>> tables;
};

/// A lookup that waits for keys to be published.
struct Lookup {
  HostId host{};
  UseDictionary request;
  /// Which of its keys it waits for, once the dictionary exists.
  std::optional<std::size_t> missing;
};

struct Dictionaries {
  std::map<std::string, Dictionary> dictionaries;
  std::map<Asker, Lookup> lookups;
};

/// A port of MPI_Open_port.
struct OpenPort {
  ProcessId owner{};
  /// All of these accept, or all connect.
  std::vector<std::pair<Asker, UsePort>> waiting;
};

/// A rank that has asked for a checkpoint, with the epoch and the MPI program in which it asked.
struct CheckpointCaller {
  Asker asker;
  Epoch epoch{};
  std::uint32_t run = 0;
};

struct Checkpoints {
  Attempt attempt{};
  std::vector<CheckpointCaller> callers;
  /// The callers that came too late for this checkpoint, and wait for the next.
  std::vector<CheckpointCaller> later_callers;
};

}  // namespace saved

struct ControllerSnapshot {
  JobPlan plan;
  /// What the alarms that are saved beside this snapshot are about, so that they are not set twice.
  std::set<Alarm::Concern> pending_alarms;
  saved::Outcome outcome;
  saved::Membership membership;
  saved::Sets sets;
  saved::Failures failures;
  saved::Region region;
  saved::Attachments attachments;
  saved::Quiescing quiescing;
  saved::Store store;
  saved::PsetRounds pset_rounds;
  std::vector<saved::GroupBarrier> group_barriers;
  saved::SetChanges set_changes;
  /// By the children's world.
  std::map<SetId, saved::OpenSpawn> spawns;
  saved::Collectives collectives;
  saved::Dictionaries dictionaries;
  std::map<std::string, saved::OpenPort> ports;
  std::uint32_t recoveries = 0;
  saved::StallProbe stall_probe;
  bool has_had_false_start = false;
  saved::Checkpoints checkpoints;

  void fields(auto& visit) {
    visit(plan, pending_alarms, outcome, membership, sets, failures, region, attachments, quiescing, store,
          pset_rounds, group_barriers, set_changes, spawns, collectives, dictionaries, ports, recoveries,
          stall_probe, has_had_false_start, checkpoints);
  }
};

}  // namespace ductile::control
