#pragma once

// What the controller hears (events) and what it orders (actions). Both are plain data that wire.hpp can
// encode, so an agent may be in the controller's process, across a network, or simulated. The controller
// assumes only that each agent's events, and the actions for it, stay in order.

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "control/protocol/host_messages.hpp"
#include "control/protocol/link_messages.hpp"

namespace ductile::control {

/// One start of a process. News of an incarnation that has been replaced is ignored.
struct Incarnation {
  ProcessId process{};
  Epoch started_in{};

  auto operator<=>(const Incarnation&) const = default;
};

/// The statuses that a job has of its own, beside those that it takes from its ranks.
namespace exit_status {
inline constexpr int error = 1;
inline constexpr int usage = 2;
inline constexpr int saved = 75;
inline constexpr int time_limit = 124;
inline constexpr int not_executable = 126;
inline constexpr int no_such_program = 127;
inline constexpr int signal_base = 128;
}  // namespace exit_status

// Events.

/// The agent has accepted a Hello.
struct Connected {
  Incarnation who;
};

struct Said {
  Incarnation who;
  FromRank message;
};

struct Disconnected {
  Incarnation who;
};

/// Follows everything that the process said, and its Disconnected.
struct Exited {
  Incarnation who;
  std::int32_t code = 0;
};

/// Like Exited, for a process that a signal ended.
struct Killed {
  Incarnation who;
  std::int32_t signal = 0;
};

/// An agent cannot do its work.
struct Broken {
  std::int32_t status = exit_status::error;
  std::string reason;
};

/// The launcher has received a signal that is meant for the job.
struct Signalled {
  std::int32_t signal = 0;
};

/// As an action, asks to be handed back as an event after `nanoseconds`. Alarms are never cancelled: the
/// controller looks again at what it was concerned about.
struct Alarm {
  enum class Concern : std::uint8_t {
    time_limit,
    grace_period,
    /// An MPI program has left without finalizing, and its process has not ended.
    vanished,
    /// A rank has exited without initializing MPI, which other ranks use.
    absent,
    /// A rank has finalized MPI while others wait for it at the Reinit region.
    finalized,
    /// The ranks may be deadlocked on their way to the Reinit region.
    stalled,
    /// Failures have been announced, and are yet to be declared settled.
    unsettled,
    /// A question has a time-out.
    unanswered,
    /// Only new processes are left, and they wait for dictionary entries that nobody can publish.
    stranded,
    /// A copy of the store to another host has failed.
    uncopied
  };

  Concern concern{};
  std::int64_t nanoseconds = 0;
  Incarnation who;
  Ticket ticket{};
};

/// Either this or NotStarted answers a Start.
struct Started {
  Incarnation who;
};

struct NotStarted {
  Incarnation who;
  Broken cause;
};

/// A request of `ductile resize`. The answer is one ResizeOver.
struct ResizeAsked {
  ClientId client{};
  std::uint32_t size = 0;
  bool is_forced = false;
  /// Where new processes are to go, if the user has said so.
  std::vector<HostId> hosts;
};

struct ResizeWithdrawn {
  ClientId client{};
};

/// An Ask, a Withdraw, a SendNote or a Nudge from a process of another job. A Tell takes the answer back.
struct HeardFromOtherJob {
  ProcessId process{};
  FromRank message;
};

/// A process of this job has connected to another job.
struct Visiting {
  JobNumber job{};
};

/// Processes have failed in another job, to which this job is connected.
struct FailedInOtherJob {
  ProcessSet processes;
};

/// Another job has ended, which had asked this job something or was connected to it.
struct OtherJobEnded {
  JobNumber job{};
};

using Event = std::variant<Connected, Said, Disconnected, Exited, Killed, Broken, Signalled, Alarm, Started,
                           NotStarted, ResizeAsked, ResizeWithdrawn, HeardFromOtherJob, Visiting,
                           FailedInOtherJob, OtherJobEnded, CheckpointAsked, StorageNews, HostAdded,
                           HostReady, HostLost, HostsSevered, HostUnwanted, EvacuationAsked, Copied>;

/// The process that an agent's event is about, if it is about one.
std::optional<Incarnation> subject_of(const Event& event);

// Actions.

/// What a process runs. Its replacements run the same.
struct Role {
  /// One of the programs on the job's command line.
  std::uint32_t program = 0;
  /// What to run instead, with that program's environment.
  std::optional<Command> command;
  /// The rank among the processes that were started together, and their number.
  std::uint32_t rank = 0;
  std::uint32_t size = 1;
  /// The rank and number among those of them that started on the same host.
  std::uint32_t local_rank = 0;
  std::uint32_t local_size = 1;
};

struct Start {
  Incarnation who;
  Role role;
  HostId host{};
};

/// Kill the process with its children, and tell it nothing more.
struct Discard {
  Incarnation who;
};

/// Has no effect on a process that is not connected.
struct Tell {
  ProcessId process{};
  ToRank message;
};

/// Goes to every connected process that has been told Welcome.
struct TellAll {
  ToRank message;
  /// If present, only these processes get the message.
  std::optional<ProcessSet> audience;
};

struct SignalAll {
  std::int32_t signal = 0;
};

/// No later message names this generation, so the agents can let go of its arena.
struct Retire {
  Generation generation{};
};

/// A line for the user.
struct Report {
  std::string text;
};

/// The last action: kill whatever still runs, and exit.
struct Finish {
  std::int32_t status = 0;
};

/// A line for the file of events.
struct Record {
  using Value = std::variant<std::int64_t, std::string>;

  std::string event;
  std::vector<std::pair<std::string, Value>> details;
};

/// As "0-3,7", which is how a record names processes.
std::string as_ordinals(const ProcessSet& processes);

/// Frees a segment of the store on one host. An agent creates a segment when an answer or a Copy first names
/// it.
struct Scrap {
  SegmentId segment{};
  HostId host{};
};

struct ResizeOver {
  ClientId client{};
  /// Empty if the job has taken the change.
  std::string obstacle;
};

using Action = std::variant<Start, Discard, Tell, TellAll, SignalAll, Retire, Report, Alarm, Finish, Record,
                            Scrap, ResizeOver, StorageOrder, CheckpointOver, ReturnToCheckpoint, Copy,
                            EndHost, RestoreProcesses>;
using Actions = std::vector<Action>;

}  // namespace ductile::control
