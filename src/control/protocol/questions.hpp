#pragma once

// What a rank can ask the controller, and the replies. Any question may get a Refusal.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/error_class.hpp"
#include "base/process_set.hpp"

namespace ductile::control {

/// Tells a process's questions apart.
enum class Ticket : std::uint64_t {};

/// Counts the job's attachments. Every recovery and every reattachment makes a new one.
enum class Generation : std::uint32_t {};

/// The processes that ask a collective question together. Their questions are matched by context and
/// sequence, in the order of asking.
struct Party {
  std::uint64_t context = 0;
  std::uint64_t sequence = 0;
  StridedProcessSet processes;
  /// How many members of the communicator are in the asker's process. Each of them asks.
  std::uint32_t own_members = 1;
};

struct Done {};

struct Refusal {
  ErrorClass error_class = ErrorClass::other;
  std::string reason;
};

struct Withdrawn {};

// Agreement.

/// Collective over those of the party that have not failed.
struct Agree {
  /// Tells the sides of an intercommunicator apart, each of which gets the other's flags.
  std::optional<bool> side;
  std::int32_t flag = ~0;
  ProcessSet acknowledged;
};

struct Agreed {
  std::int32_t flag = ~0;
  ProcessSet failed;
  bool all_have_acknowledged = true;
};

/// Collective over the asker's world, except for those that are leaving the job.
struct Finalize {};

struct Finalized {
  /// A process that is leaving the job is answered at once, so others may still be receiving from it.
  bool is_leaving = false;
};

// The store. Its data is in segments: memory files that the agents hold, and that ranks map.

enum class SegmentId : std::uint32_t {};
/// Names one use of a segment, from its lending until nothing in it is needed. None is 0.
enum class Lease : std::uint64_t {};

/// Some bytes of a name, and where they are.
struct Piece {
  std::uint64_t offset = 0;
  Bytes size = 0;
  SegmentId segment{};
  Lease lease{};
  Bytes position = 0;

  std::uint64_t end() const { return offset + size; }
  /// What it has of the range between these offsets, which must overlap it.
  Piece between(std::uint64_t from, std::uint64_t to) const {
    const std::uint64_t start = from > offset ? from : offset;
    return {start, (to < end() ? to : end()) - start, segment, lease, position + (start - offset)};
  }
};

/// Asks for a segment of at least this size, in which only the asker writes. A rollback ends the loan.
struct Borrow {
  Bytes size = 0;
};

struct OpenSegment {
  SegmentId segment{};
};

/// Answers Borrow and OpenSegment, and travels with the segment's descriptor. If the segment is gone, the
/// answer is Done.
struct SegmentFile {
  SegmentId segment{};
  Lease lease{};
  Bytes size = 0;
};

/// Collective. The loans of the `returned` segments end even if the commit fails.
struct Commit {
  std::vector<std::pair<std::string, std::vector<Piece>>> drafts;
  std::vector<SegmentId> returned;
};

struct Locate {
  std::string name;
  std::uint64_t offset = 0;
  Bytes size = 0;
};

struct Location {
  /// The size of all data under the name. Absent if the name was never committed.
  std::optional<std::uint64_t> size;
  std::vector<Piece> pieces;
  /// For each piece, the host to fetch it from, unless the asker's own has it.
  std::vector<std::optional<HostId>> sources;
};

/// Asks for a piece that is on another host. The agent answers, with Done if that host does not have the
/// piece now. A restart loses the question.
struct Fetch {
  Piece piece;
  HostId source{};
};

/// Answers Fetch, and travels with a memory file that holds the piece's bytes.
struct Fetched {};

// Process sets. The asker has replaced the names that mean another set in each process.

/// The processes that start a job are set 0.
enum class SetId : std::uint32_t {};

struct Describe {
  std::string name;
};

struct Description {
  ProcessSet members;
  /// The immutable name.
  std::string alias;
  /// For a versioned set: its name without a version, and which one this is. Else empty and 0.
  std::string chain;
  std::uint32_t version = 0;
  /// Whether all its members were started after the job.
  bool is_dynamic = false;
};

struct Advance {
  std::string chain;
  std::string members;
  std::uint32_t expected_version = 0;
};

struct Advanced {
  bool has_won = false;
  std::uint32_t version = 0;
};

/// For MPIX_Comm_create_from_pset: waits in the round of that set and tag. The reply is Admitted, or Done
/// for a caller that is left out.
struct JoinRound {
  std::string set;
  std::string tag;
};

/// For MPI_Comm_create_from_group: waits for the other members of a group that comes from a versioned set
/// or from several worlds. The reply is Admitted.
struct Meet {
  std::string tag;
  StridedProcessSet members;
  std::uint32_t version = 0;
};

struct Admitted {
  /// Numbers the communicators that JoinRound and Meet make in a job, in ascending order.
  std::uint64_t round = 0;
  /// The same for all rounds of one set and tag.
  std::uint32_t series = 0;
  Description set;
};

// New processes.

struct Command {
  std::vector<std::string> words;
  /// Where these two are empty, the asking program's own are used.
  std::string directory;
  std::string search_path;
  /// As "NAME=value".
  std::vector<std::string> variables;
  /// What the process is told as MPI_APPNUM.
  std::uint32_t index = 0;
};

/// Numbered as the MPIX_PSETOP_ constants are.
enum class SetOperation : std::int32_t {
  none,
  add,
  sub,
  grow,
  shrink,
  replace,
  unite,
  subtract,
  intersect,
  split,
  cancel
};

struct Operate {
  SetOperation operation{};
  std::vector<std::string> inputs;
  std::optional<std::uint32_t> added;
  std::optional<std::uint32_t> removed;
  std::vector<std::uint32_t> part_sizes;
  std::optional<Command> command;
  std::string host;
  /// The room for the outputs' names, with a separator or terminator after each, and for their number.
  std::optional<Bytes> room;
  std::optional<std::uint32_t> most_outputs;
  /// Whether the program is going to say when it has taken the change.
  bool stays_pending = false;
};

/// Asks for the oldest pending change that has to do with this set.
struct QueryChange {
  std::string set;
};

/// Answers Operate and QueryChange. The operation is `none` if it was declined, or if nothing is pending.
struct Operated {
  SetOperation operation{};
  std::vector<std::string> outputs;
};

struct FinishChange {
  std::string set;
};

/// One side of a new intercommunicator, as the other learns of it.
struct Greeting {
  std::uint64_t context = 0;
  std::vector<Address> members;
};

/// The reply is the children's Greeting, once all of them have started MPI.
struct Spawn {
  struct Part {
    Command command;
    std::uint32_t size = 0;
    std::string host;
  };

  std::vector<Part> parts;
  Greeting parents;
};

// Ports.

struct UsePort {
  enum class Use : std::uint8_t { open, close, accept, connect };

  Use use{};
  std::string port;
  /// For `accept` and `connect`. The reply is the other side's Greeting, with the accepting side's context.
  Greeting greeting;
};

/// From a process of another job, which is going to send to this one's.
struct Visit {
  /// Whether that process is on the host of the two launchers.
  bool is_from_home = true;
};

/// With a generation it travels with the descriptor of that arena, which stays the job's until the visitor's
/// has ended. Without one the visitor must use the fabric, since it or some of this job are on other hosts.
struct Visited {
  std::optional<Generation> generation;
};

/// The agent of mpiexec's host answers it.
struct ListJobs {};

/// The user's jobs whose launchers run on that host.
struct JobList {
  std::vector<JobNumber> jobs;
};

// Dictionaries.

using Entries = std::vector<std::pair<std::string, std::string>>;

/// Dictionaries whose names start with this are the library's, and exist without being created.
inline constexpr std::string_view reserved_prefix = "ductile://";

struct UseDictionary {
  enum class Use : std::uint8_t {
    create,
    create_for_each_host,
    remove,
    publish,
    replace,
    unpublish,
    look_up,
    wait_for
  };

  Use use{};
  std::string dictionary;
  /// Only the keys count, unless they are being published.
  Entries entries;
};

struct Found {
  Entries entries;
};

// Checkpoints.

struct SaveJob {};

/// Answers SaveJob: once when the checkpoint is durable, and once after each restart from it.
struct JobSaved {
  bool is_restart = false;
};

using Question = std::variant<Agree, Finalize, Borrow, OpenSegment, Commit, Locate, Describe, Advance,
                              JoinRound, Meet, Operate, QueryChange, FinishChange, Spawn, UsePort, Visit,
                              UseDictionary, SaveJob, Fetch, ListJobs>;

using Reply =
    std::variant<Done, Refusal, Withdrawn, Agreed, Finalized, SegmentFile, Location, Description, Advanced,
                 Admitted, Operated, Greeting, Visited, Found, JobSaved, Fetched, JobList>;

}  // namespace ductile::control
