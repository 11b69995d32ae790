#pragma once

// What a rank and the agent of its host say to each other.
//
// The agent gives each process that it starts `agent_variable` and `identity_variable`. When the program
// first needs MPI, the library connects to that socket and says Hello. Each packet is one FromRank or ToRank,
// as link_packets.hpp encodes it. A message that holds an Attachment travels with the descriptor of that
// attachment's arena: an empty memory file that the agent makes, and that the ranks lay out themselves.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "base/error_class.hpp"
#include "base/fast_network.hpp"
#include "base/host_map.hpp"
#include "base/launch_names.hpp"
#include "control/protocol/checkpoint_messages.hpp"
#include "control/protocol/diagnosis_messages.hpp"
#include "control/protocol/questions.hpp"

namespace ductile::control {

/// Changes whenever a message changes its meaning or its fields. Hello and Refused never change.
inline constexpr std::uint32_t link_version = 3;

/// Who the process is, as "<process id>.<epoch in which it was started>".
inline constexpr const char* identity_variable = "DUCTILE_PROCESS";

inline std::string spell_identity(ProcessId process, Epoch started_in) {
  return std::to_string(number(process)) + '.' + std::to_string(number(started_in));
}

/// What carries messages between the processes of one host.
enum class Medium : std::uint8_t { shared_memory, byte_stream };

/// How the ranks reach each other, until they next detach.
struct Attachment {
  Generation generation{};
  Medium medium = Medium::shared_memory;
};

/// A process's mpi://WORLD.
struct World {
  SetId name{};
  ProcessSet members;
};

/// Stands for a message that is too long for a packet, and is in the enclosed memory file.
struct Outsize {};

/// What the transport of one endpoint tells that of another, on another host, by way of the agents. It holds
/// for one attachment, and only the job's own processes see it. See transport::OutOfBand.
struct TransportNote {
  Generation generation{};
  Address from;
  Address to;
  /// Only the transport reads these.
  std::string bytes;
};

// From a rank.

struct Hello {
  std::uint32_t version = link_version;
  ProcessId process{};
  Epoch started_in{};
};

/// The process has the world model or a session open, or no longer has. To exit while it has is an error.
/// Hello implies that it has. A spawned process says so again once others can reach it.
struct InUse {
  bool open = false;
};

/// Ends the job with `status`. The agent prints `reason`, after what the rank has printed. The rank waits to
/// be killed.
struct Abort {
  std::int32_t status = 1;
  std::string reason;
};

/// An exit status has eight bits, and a code other than 0 must not turn into success.
constexpr int as_exit_status(int code) {
  return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}

/// The rank stands at the entry of the Reinit region, attached in `epoch`, and waits for RegionOpened.
struct EnterRegion {
  Epoch epoch{};
};

/// The rank has returned from the region's function, and waits for RegionClosed.
struct LeaveRegion {
  Epoch epoch{};
};

/// Asks that the whole job quiesces, detaches, and attaches again over the other medium. Each request is
/// answered by one ReattachOver: when the round that it started or joined is over, or at once if there can
/// be none now.
struct Reattach {};

/// Answers Quiesce, and is repeated whenever more has been received. The counts are of frames to and
/// from the round's participants, since this process attached. `sent` no longer changes, so the job is
/// drained when the sums of the two are equal.
struct Drained {
  std::uint32_t round = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

/// Answers Attach: others can now reach this process.
struct Attached {
  std::uint32_t round = 0;
};

/// A blocked MPI call.
struct Waiting {
  std::string call;
  /// Absent where the call waits for nobody in particular.
  std::optional<ProcessId> peer;
  std::optional<Tag> tag;
  std::int64_t nanoseconds = 0;
};

/// Answers AskStatus.
struct Status {
  std::optional<Waiting> waiting;
};

/// Asks the agent to send Poll to a process that may be computing.
struct Nudge {
  ProcessId process{};
  HostId host{};
};

/// Gets one Answer, unless a rollback comes first.
struct Ask {
  Ticket ticket{};
  Epoch epoch{};
  Question question;
  /// For a question that is collective: it is taken up when all have asked.
  std::optional<Party> party;
  /// How long it may wait for its answer before it is refused with MPIX_ERR_TIMEOUT.
  std::optional<std::int64_t> nanoseconds;
  /// For a question to another job. The agent passes it on.
  std::optional<JobNumber> job;
};

/// If the question is still waiting, it has no effect and its answer is Withdrawn.
struct Withdraw {
  Ticket ticket{};
};

/// The program has declared a fault, and all ranks are to roll back.
struct Fault {
  Epoch epoch{};
};

struct Revoke {
  Epoch epoch{};
  std::uint64_t context = 0;
  StridedProcessSet processes;
};

/// Encloses an os::Lifeline, by which the agent learns of the process's death sooner than by its socket.
struct WatchMe {};

/// Answers AskStall.
struct Stall {
  Epoch epoch{};
  /// Whether the program has done nothing but wait in one call since it was last asked.
  bool is_stuck = false;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

/// A process that was added to the job now shares a communicator with others than those added with it.
struct Joined {};

/// A spawned process has disconnected from its parents.
struct Parted {};

/// For the agent of that host, which keeps it until the process has attached in its generation. One for
/// another job's process goes to that job's controller, and holds for any generation.
struct SendNote {
  HostId host{};
  TransportNote note;
};

/// A connection to that process has failed a while ago, and frames may be lost with it. The controller
/// ignores this if the process or the attachment has ended, and else gives up one of the two hosts. If the
/// process is another job's, the two jobs take each other for failed.
struct Severed {
  Generation generation{};
  ProcessId peer{};
  std::string reason;
};

/// Takes the place of Hello, on a connection of its own, for a rank that Linux does not let open a peer's
/// memory file: each may be in a container. The answer is PeerFile.
struct OpenPeerFile {
  ProcessId process{};
  std::int32_t descriptor = 0;
  std::string label;
};

/// The rank has given up the job's fast network for TCP.
struct FellBack {
  std::string reason;
};

using FromRank =
    std::variant<Hello, InUse, Abort, EnterRegion, LeaveRegion, Reattach, Drained, Attached, Status, Nudge,
                 Outsize, Ask, Withdraw, Fault, Revoke, WatchMe, Stall, Joined, Suspension, Parted, SendNote,
                 Severed, OpenPeerFile, FellBack, Activity, Backtraces, RankProfile, Exiting>;

// To a rank.

/// Answers a Hello that cannot be accepted.
struct Refused {
  std::string reason;
};

/// Answers a Hello from a program that a rank has started: the identity that it inherited is taken, and it is
/// a one-rank job of its own.
struct RunAlone {};

/// Why a process was started.
enum class Arrival : std::uint8_t { at_launch, for_region, added, spawned };

/// Where the job's processes are. It comes before new ones are started, and before an Attach or a RollBack if
/// some have moved. A rank may still hear of a new process from another rank first.
struct Placed {
  HostMap hosts;
  /// Where each was first started. That never changes, so ranks agree on it whenever they look.
  HostMap birthplaces;
};

/// Answers Hello.
struct Welcome {
  World world;
  /// Which of the programs on the command line this process runs.
  std::uint32_t program_index = 0;
  /// How many processes the job could usefully have.
  std::uint32_t universe_size = 1;
  Epoch epoch{};
  Attachment attachment;
  Arrival arrival = Arrival::at_launch;
  /// For a process that was spawned.
  std::optional<Greeting> parents;
  /// Whether the job goes on when a process fails outside a Reinit region.
  bool tolerates_failures = false;
  /// Those that have failed so far, and have not been replaced.
  ProcessSet failed;
  Placed placed;
};

/// All ranks stand at the region's entry in `epoch`.
struct RegionOpened {
  Epoch epoch{};
};

/// All ranks have returned from the region. From here on a failure ends the job.
struct RegionClosed {};

/// A process has failed within the region. The survivor drops all communication, rolls back, and enters the
/// region again in `epoch`. This also ends any round of reattachment, with no Resume.
struct RollBack {
  Epoch epoch{};
  Attachment attachment;
  World world;
};

/// Send nothing more, take in what is under way, and report it with Drained.
struct Quiesce {
  std::uint32_t round = 0;
  /// Any other process has ended.
  ProcessSet participants;
};

/// The job is drained: drop the old attachment, take this one, and answer Attached.
struct Attach {
  std::uint32_t round = 0;
  Attachment attachment;
};

/// Communicate again. Without an Attach before it, the round was given up and the old attachment stands.
struct Resume {};

struct ReattachOver {};

struct AskStatus {};

/// Handle what has arrived, even though the program is not in an MPI call.
struct Poll {};

struct Answer {
  Ticket ticket{};
  Reply reply;
};

/// Processes have failed, and are not replaced. This is said twice. At first only what involves them
/// directly fails, so that a collective in which they had done their part can still finish. A moment later it
/// `is_settled`, and every collective of theirs fails.
struct Failed {
  ProcessSet processes;
  bool is_settled = false;
};

struct Revoked {
  std::uint64_t context = 0;
};

struct AskStall {
  Epoch epoch{};
};

/// The call in which the program is stuck, on its way to the region's entry, can never complete.
struct Stalled {};

/// The communicators that have come from the rounds of a series, up to this one, are out of date.
struct Outdated {
  std::uint32_t series = 0;
  std::uint64_t round = 0;
};

/// The job has another number of processes. Only tools care.
struct Resized {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
};

/// A job that this one had visited has ended.
struct VisitedJobEnded {
  JobNumber job{};
};

/// This host's IPv4 address in the job's network. Once the agent knows it, it follows every message that
/// holds an Attachment. An agent that has never been connected to another knows none.
struct HostAddress {
  std::string address;
};

/// The network that a job on several hosts has chosen. Once the agent knows it, it follows every message that
/// holds an Attachment.
struct HostNetwork {
  /// Without one, ranks use TCP at the HostAddress.
  std::optional<FastNetwork> fast;
  bool is_required = false;
};

struct NoteArrived {
  TransportNote note;
};

/// A note comes back if its process has ended, or has left that generation. What was to be sent to that
/// process is dropped.
struct NoteReturned {
  TransportNote note;
};

/// Encloses the file, if the agent could open it.
struct PeerFile {};

using ToRank =
    std::variant<Refused, RunAlone, Welcome, RegionOpened, RegionClosed, RollBack, Quiesce, Attach, Resume,
                 ReattachOver, AskStatus, Poll, Outsize, Answer, Failed, Revoked, AskStall, Stalled, Outdated,
                 VisitedJobEnded, Suspend, Restored, Resized, Placed, HostAddress, NoteArrived, NoteReturned,
                 PeerFile, HostNetwork, CheckpointCommitted, AskBacktraces>;

/// Null if the message has none.
inline const Attachment* attachment_in(const ToRank& message) {
  const auto find = [](const auto& alternative) -> const Attachment* {
    if constexpr (requires { alternative.attachment; }) {
      return &alternative.attachment;
    } else {
      return nullptr;
    }
  };
  return std::visit(find, message);
}

}  // namespace ductile::control
