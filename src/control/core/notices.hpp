#pragma once

// What the controller's machines tell each other. A machine calls the machines that it is built on. Anything
// else that it has to tell is a notice, which controller.cpp delivers after the machine has returned, and
// before the next event. `Machines::deliver` there says who hears which.

#include <string>
#include <variant>
#include <vector>

#include "base/process_set.hpp"

namespace ductile::control {

/// A process has ended or has been expelled, and is not going to be replaced.
struct ProcessGone {
  ProcessId process{};
  /// If it was expelled while connected, its Disconnected is going to be ignored, and this stands for that.
  bool was_connected = false;
};

/// A resize has taken these processes out of ductile://job. They still run.
struct LeaversChosen {
  ProcessSet processes;
};

/// Processes that are gone have left rings in the arena.
struct RingsAbandoned {
  std::uint32_t count = 0;
};

/// A resize has taken a process from this host, which may now have none.
struct HostVacated {
  HostId host{};
};

/// The job may have nothing left on this host, neither a process nor a segment of the store.
struct HostMayBeFree {
  HostId host{};
};

/// The quiesce round of a checkpoint has drained the job, and is held until the checkpoint ends it.
struct DrainedForCheckpoint {};

/// The checkpoint for an evacuation is committed, and the ranks are still parked.
struct SavedForEvacuation {
  /// The groups of processes that share memory, and so must move to one host.
  std::vector<ProcessSet> bundles;
};

struct NotSavedForEvacuation {
  std::string reason;
};

using Notice = std::variant<ProcessGone, LeaversChosen, RingsAbandoned, HostVacated, HostMayBeFree,
                            DrainedForCheckpoint, SavedForEvacuation, NotSavedForEvacuation>;

}  // namespace ductile::control
