#pragma once

// What the `ductile` command and a running job say to each other, one wire-encoded message in a packet. A job
// may outlast an upgrade, so these never change: a later release appends alternatives to the variants.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "control/protocol/link_messages.hpp"
#include "launcher/cluster/job_network.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Answered by a JobSummary.
struct AskSummary {};

/// Answered by a JobSummary, and then a RankReport for each rank in order.
struct AskRanks {};

/// Answered by a ResizeResult. Closing the connection withdraws the request.
struct AskResize {
  std::uint32_t size = 0;
  bool is_forced = false;
};

/// Withdraws the resize that was asked for on this connection. Its ResizeResult still comes.
struct WithdrawRequest {};

/// Answered by a CheckpointResult.
struct AskCheckpoint {
  bool stops = false;
};

/// Answered by a CheckpointReport.
struct AskCheckpoints {};

/// Gives the job more hosts, and then resizes it or evacuates a host. Answered by a ResizeResult.
struct AskWithHosts {
  std::vector<HostEntry> hosts;
  /// How many nodes to get from Slurm.
  std::uint32_t nodes = 0;
  /// A resize, which puts its new processes on the new hosts, or the name of the host to evacuate.
  std::variant<AskResize, std::string> request;
};

/// Answered by a NetworkReport.
struct AskNetwork {};

/// Answered by a ShareReport, from what the ranks have said at the last AskRanks.
struct AskShares {};

/// Answered by a StackReport for each different stack, and then by an empty one.
struct AskStacks {};

using ToJob = std::variant<AskSummary, AskRanks, AskResize, WithdrawRequest, AskCheckpoint, AskCheckpoints,
                           AskWithHosts, AskNetwork, AskShares, AskStacks>;

struct JobSummary {
  std::string name;
  std::string program;
  /// The pid of the job's mpiexec.
  std::int32_t pid = 0;
  std::uint32_t size = 0;
  Epoch epoch{};
  std::int64_t nanoseconds = 0;
};

struct RankReport {
  std::string host;
  /// Absent once the rank has ended.
  std::optional<std::int32_t> pid;
  std::string state;
  /// The `peer` in this is an index into the list of reports, and not a process id.
  std::optional<control::Waiting> waiting;
};

struct ResizeResult {
  /// Why the job has not taken the change. Empty if it has.
  std::string obstacle;
};

struct CheckpointSummary {
  std::uint32_t number = 0;
  std::string path;
  /// Nanoseconds since 1970.
  std::int64_t date = 0;
  std::uint32_t ranks = 0;
  std::uint64_t bytes = 0;
};

struct CheckpointResult {
  std::optional<std::string> failure;
  std::optional<CheckpointSummary> latest;
};

struct CheckpointReport {
  std::optional<CheckpointSummary> latest;
  /// The phase of the checkpoint that is under way. Empty if there is none.
  std::string phase;
  /// The folder into which the latest attempt writes.
  std::string folder;
};

struct ShareReport {
  static constexpr std::uint8_t unknown = 255;

  /// For each rank, how much of its time it has spent in MPI.
  std::vector<std::uint8_t> percents;
};

struct StackReport {
  /// As "0-3,7".
  std::string ranks;
  /// As "main;solve;MPI_Recv".
  std::string frames;
  std::uint32_t threads = 0;
};

using FromJob = std::variant<JobSummary, RankReport, ResizeResult, CheckpointResult, CheckpointReport,
                             NetworkReport, ShareReport, StackReport>;

}  // namespace ductile::launcher
