#pragma once

#include <map>
#include <variant>

#include "agent/host.hpp"
#include "launcher/agent/saved_image.hpp"
#include "launcher/agent/stand_in_messages.hpp"
#include "launcher/input/messages.hpp"
#include "launcher/network/host_networks.hpp"
#include "launcher/network/tcp.hpp"
#include "launcher/process/backtraces.hpp"
#include "undo/playback/playback.hpp"
#include "undo/record/recording.hpp"

// What mpiexec tells an agent, what the agent reports beside the controller's events, and what agents say to
// each other. mpiexec and its agents are of one release.
namespace ductile::launcher {

// Orders.

/// The processes with which the job starts on this host. They share its processors.
struct BindRanks {
  ProcessSet processes;
};

/// What a host's part of a checkpoint can build on.
struct CaptureBase {
  /// The images that the host's processes and store have in the previous checkpoint.
  std::vector<std::string> previous_images;
  /// The most memory that may hold pages until they are stored.
  Bytes most_memory = 0;
};

/// Does beforehand what would lengthen the pause of a checkpoint. Is answered with one HostPrepared.
struct PrepareCapture {
  std::uint32_t serial = 0;
  CaptureBase base;
};

/// SuspendRanks, WriteImages and ReleaseRanks are the steps of control::StorageOrder of those names.
struct SuspendRanks {
  control::Attempt attempt{};
  std::string folder;
  std::uint32_t checkpoint = 0;
  CaptureBase base;
  /// True for ranks of the first release. See checkpoint/legacy/link_2.hpp.
  bool write_own_images = false;
};

/// Is answered with one HostSaved, and unless that tells of a failure, later with one HostStored.
struct WriteImages {
  control::Attempt attempt{};
  /// The store's segments that this host saves. Only one copy of each is saved.
  std::vector<control::SegmentFile> segments;
  /// Whether the ranks are going to wait for the commit, so that the pages are best stored as they come.
  bool is_awaited = false;
};

/// All ranks have handed their state over.
struct StoreImages {};

struct ReleaseRanks {};

/// The checkpoint has been committed with that number, or has been given up. The host frees what it holds for
/// it.
struct EndCapture {
  std::optional<std::uint32_t> committed;
};

/// Has the host read these images into its cache, since their processes are about to move there.
struct PrefetchImages {
  std::vector<std::string> paths;
};

/// Asks whether these images could be restored on the host, and the host's local files be taken back.
/// TakeFilesBack then takes them back. Each of the two is answered with one ReturnStep.
struct CheckReturn {
  std::string folder;
  std::vector<SavedImage> images;
  undo::PlaybackOrder files;
  /// The name of mpiexec's host, whose files mpiexec takes back itself.
  std::string launcher_host;
};

struct TakeFilesBack {};

/// Until FinishRestore, processes start from their images.
struct BeginRestore {
  control::RestoreProcesses restore;
  std::string folder;
  /// All images of the hosts that the processes come from, since each image holds parts of the others'
  /// libraries.
  std::vector<SavedImage> images;
  undo::Relocation relocation;
  std::map<ProcessId, InputPosition> input_positions;
  /// See image::RestoredObjects.
  std::string kept_files;
};

struct FinishRestore {};

/// Is answered with one RankStatuses.
struct AskStatuses {
  bool with_stacks = false;
};

/// Where other agents listen.
struct AgentAddresses {
  std::map<HostId, TcpAddress> agents;
};

/// The host has no agent any more. An agent that starts there later is a new one.
struct HostGone {
  HostId host{};
};

/// NetworkWishes are answered with one HostNetworks.
using Order =
    std::variant<control::Start, control::Discard, control::Tell, control::TellAll, control::SignalAll,
                 control::Retire, control::Scrap, control::Copy, BindRanks, SuspendRanks, WriteImages,
                 ReleaseRanks, BeginRestore, FinishRestore, AskStatuses, AgentAddresses, HostGone,
                 CheckReturn, TakeFilesBack, undo::Recording, undo::SequenceNumber, InputBytes, NetworkWishes,
                 control::HostNetwork, PrepareCapture, StoreImages, EndCapture, PrefetchImages>;

// Reports.

struct HostPrepared {
  std::uint32_t serial = 0;
  /// How much memory the host's processes are likely to stage at the checkpoint.
  Bytes changed = 0;
};

/// The host's agent has done its own part of a capture.
struct HostSaved {
  control::Attempt attempt{};
  std::optional<std::string> failure;
  /// The images of the host's processes, with no size and checksum yet.
  std::vector<SavedImage> images;
  std::map<ProcessId, InputPosition> input_positions;
};

/// The host's part of a checkpoint is durable.
struct HostStored {
  control::Attempt attempt{};
  std::optional<std::string> failure;
  /// See image::PassingStorageError.
  bool may_pass = false;
};

struct ReturnStep {
  std::string host_name;
  std::optional<std::string> failure;
  /// The warnings of CheckReturn come again in the answer to TakeFilesBack.
  std::vector<std::string> warnings;
  /// Whether any file has to change, and which have been set aside.
  bool has_work = false;
  std::vector<std::string> set_aside;
  /// See undo::History::other_hosts.
  std::map<std::string, std::set<std::string>> other_hosts;
};

struct RankStatus {
  std::int32_t pid = 0;
  bool is_stopped = false;
  std::optional<control::Waiting> waiting;
  std::optional<control::Activity> activity;
  /// As BacktraceReader::fold gives them.
  std::vector<std::string> stacks;
};

struct RankCrashed {
  ProcessId process{};
  Crash crash;
};

struct RankProfiled {
  ProcessId process{};
  control::RankProfile profile;
};

/// The status of each running process.
struct RankStatuses {
  std::map<ProcessId, RankStatus> ranks;
};

/// Is answered with AgentAddresses that include the host, or with HostGone.
struct AskAddress {
  HostId host{};
};

/// The agent has had no answer from another for some seconds, and goes on waiting.
struct Unreachable {
  HostId host{};
  std::string reason;
};

using AgentReport =
    std::variant<control::Report, HostSaved, RankStatuses, AskAddress, Unreachable, ReturnStep,
                 undo::AskSequenceNumber, undo::LogFailure, undo::WrittenFile, InputTaken, HostNetworks,
                 HostPrepared, HostStored, RankCrashed, RankProfiled>;

// Between agents.

/// Asks for bytes of a store segment. Is answered with one StoreReadReply.
struct StoreRead {
  std::uint64_t serial = 0;
  control::SegmentId segment{};
  /// If a lease is given, the bytes count only while the segment has it.
  std::optional<control::Lease> lease;
  /// Each range is a position and a size.
  std::vector<std::pair<Bytes, Bytes>> ranges;
};

struct StoreReadReply {
  std::uint64_t serial = 0;
  std::optional<std::string> bytes;
};

/// Another job's answer to a rank, which mpiexec's agent passes on to the rank's host.
struct OtherJobReply {
  control::Incarnation who;
  control::ToRank message;
};

using PeerMessage = std::variant<agent::CoreMessage, StoreRead, StoreReadReply, OtherJobReply>;

}  // namespace ductile::launcher
