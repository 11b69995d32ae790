#pragma once

// The packets between an agent and the stand-in of a task on its host. The stand-in starts the task's rank as
// its own child, so that the rank gets the task's control group, binding, variables and streams.

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "image/staging.hpp"
#include "launcher/options/options.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {

/// The name of the socket of a task's stand-in, or with no rank that of the host's leader. Containers with
/// host names of their own may share one name space.
inline std::string task_socket_name(std::uint64_t tasks, std::optional<std::uint32_t> rank) {
  return fmt::format("ductile/{}/tasks/{:x}/{}", ::geteuid(),
                     tasks ^ std::hash<std::string>()(os::host_name()),
                     rank ? std::to_string(*rank) : "leader");
}

inline std::vector<image::FileId> identify(const std::array<int, 3>& streams) {
  std::vector<image::FileId> identities;
  for (const int stream : streams) {
    struct stat status {};
    ::fstat(stream, &status);
    identities.push_back({status.st_dev, status.st_ino});
  }
  return identities;
}

/// How many bytes a rank has read of its task's standard input.
using InputPosition = std::uint64_t;
inline constexpr InputPosition end_of_input = std::numeric_limits<InputPosition>::max();

/// The next rank to start gets the enclosed descriptor under this number. A 0 replaces the task's input.
struct PassDescriptor {
  std::int32_t number = 0;
  /// Whether the stand-in keeps it while the rank runs.
  bool is_kept = true;
};

/// The answer is RankStarted or StartFailed.
struct StartRank {
  /// What to run in place of the task's program, to restore it from an image.
  Words restorer;
  /// They are added to the task's, and are all that a restorer gets.
  Environment variables;
  InputPosition input_position = 0;
  /// As in HostPlan.
  std::string library_folder;
};

/// Ends an adopted rank, which has a moment to exit by itself and so with the status of its MPI_Abort.
struct EndAdoptedRank {};

/// Kills the rank and all its descendants. The answer is RankCleared.
struct ClearRank {};

/// The answer is TaskState.
struct AskTaskState {};

using ToStandIn = std::variant<PassDescriptor, StartRank, EndAdoptedRank, ClearRank, AskTaskState>;

struct RankStarted {
  pid_t pid = 0;
  /// Whether the rank was running before its stand-in.
  bool is_adopted = false;
  /// The stand-in's children that are not of the rank.
  std::vector<pid_t> helpers;
  /// Empty for an adopted rank.
  std::vector<image::FileId> streams;
};

struct StartFailed {
  std::int32_t status = 0;
  std::string reason;
};

struct RankEnded {
  pid_t pid = 0;
  std::int32_t wait_status = 0;
};

struct RankCleared {};

struct TaskState {
  /// Absent unless the task's input reaches the rank through a pipe.
  std::optional<InputPosition> input_position;
  /// Why the rank cannot be saved. It is empty if it can.
  std::string obstacle;
};

using FromStandIn = std::variant<RankStarted, StartFailed, RankEnded, RankCleared, TaskState>;

}  // namespace ductile::launcher
