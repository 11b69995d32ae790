#pragma once

// What is said about checkpoints: between a rank and the controller, and between the controller and an agent.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/process_set.hpp"

namespace ductile::control {

/// Counts the times that a job's ranks have been suspended. News of an earlier one is ignored.
enum class Attempt : std::uint32_t {};

// From a rank.

/// Answers Suspend: first with `parked` and then with `written`, unless it is `failed`, or `obstructed` by
/// something that may pass, such as a child process.
struct Suspension {
  enum class Stage : std::uint8_t { parked, written, failed, obstructed };

  Attempt attempt{};
  Stage stage{};
  std::string reason;
};

// To a rank.

/// The job is drained: detach, park all threads, and follow the image::SharedCheckpointState that travels
/// with this message. The round goes on with Attach, or with another Suspend. A process that is restored from
/// the image says Hello again, and keeps its threads parked until it hears Restored.
struct Suspend {
  Attempt attempt{};
  /// What a restored process puts in its Hello.
  Epoch started_in{};
  /// See image/staging.hpp. A rank with `link_version` 2 writes its image to this path itself.
  std::string staging_path;
};

/// All restored processes have said Hello, so their threads may run.
struct Restored {};

struct CheckpointCommitted {
  std::uint32_t number = 0;
};

// Events.

/// Someone outside the ranks wants a checkpoint. It gets one CheckpointOver, unless the job ends first.
struct CheckpointAsked {
  enum class Source : std::uint8_t { command, signal, schedule, evacuation, before_evacuation };

  Source source{};
  /// Whether the job is to end once it is saved.
  bool stops = false;
  /// With Source::command: the ClientId of the command, which waits for the outcome.
  std::uint64_t client = 0;
};

/// What has become of a StorageOrder.
struct StorageNews {
  enum class Outcome : std::uint8_t {
    committed,
    failed,
    /// A host has gone before it had saved its part, so the attempt must be repeated.
    disturbed,
    /// The job has taken too long to come to rest. The reason, if any, is the latest obstacle.
    overdue,
    /// The attempt has met an obstacle that may pass. The ranks go on until `due` comes.
    postponed,
    due,
    /// Storage needs nothing more of the ranks, and can commit the checkpoint while they go on. `committed`
    /// or `failed` still follows, for a controller that waits for that.
    captured,
  };

  Attempt attempt{};
  Outcome outcome{};
  std::string reason;
  /// With `committed`: the groups of processes that share memory, and so must stay on one host.
  std::vector<ProcessSet> bundles;
};

// Actions.

struct StorageOrder {
  enum class Step : std::uint8_t {
    /// Report `overdue` if this attempt has not begun to write in time.
    watch,
    /// The ranks are being told to come to rest.
    drain,
    /// Make a folder, and the shared state on each host, and send Suspend to the processes.
    suspend,
    /// All ranks are parked, and have been told nothing since Suspend. Take the snapshot of the controller
    /// and the store now, and let the ranks write.
    write,
    /// All ranks have handed their state over.
    commit,
    /// Let the ranks go on, and remove what was not committed.
    release,
    /// All processes of a restart have said Hello, and need nothing more of the checkpoint.
    finish_restart,
  };

  Step step{};
  Attempt attempt{};
};

/// A checkpoint has succeeded or failed, as far as the job has had to wait for it. There are no requests if
/// only ranks had asked for it.
struct CheckpointOver {
  std::vector<CheckpointAsked> requests;
  std::optional<std::string> failure;
  /// Whether it failed because the job is ending, which a schedule need not complain of.
  bool is_too_late = false;
};

/// The last action of a controller whose job has failed under `--on-failure restart`: kill whatever still
/// runs, and go on with a controller from the newest checkpoint. If that cannot be, the job ends with
/// `status`.
struct ReturnToCheckpoint {
  std::int32_t status = 0;
  std::string cause;
  /// The process whose death has led to this, for the events file. It is empty if restoring has failed.
  ProcessSet failed;
};

}  // namespace ductile::control
