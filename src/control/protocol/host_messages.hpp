#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/process_set.hpp"
#include "control/protocol/job_plan.hpp"
#include "control/protocol/questions.hpp"

// The controller's events and actions that concern whole hosts. An agent is started on a host when the first
// action for that host comes.
namespace ductile::control {

/// Names one use of the `ductile` command.
enum class ClientId : std::uint64_t {};

enum class CopyId : std::uint64_t {};

// Events.

/// The job may use this host from now on. It may be one that it has had before.
struct HostAdded {
  HostId id{};
  Host host;
};

/// An agent's first event.
struct HostReady {
  HostId host{};
  std::uint32_t processors = 1;
  Bytes store_capacity = 0;
};

/// Nothing more comes from that host, and its actions are dropped until EndHost.
struct HostLost {
  HostId host{};
  std::string reason;
  /// False if its agent could not be started.
  bool was_reached = true;
};

/// One agent cannot reach another.
struct HostsSevered {
  HostId from{};
  HostId to{};
  std::string reason;
};

/// The resize for which the host was added is over. The host is given back unless it has got processes.
struct HostUnwanted {
  HostId host{};
};

/// Asks to move the job off a host. The answer is one ResizeOver.
struct EvacuationAsked {
  ClientId client{};
  HostId host{};
};

/// Answers Copy.
struct Copied {
  CopyId id{};
  bool has_worked = false;
};

// Actions.

/// The agent of `to` reads these ranges of a segment from the agent of `from`, and keeps them at the same
/// positions in a segment of its own. Copies from one host take effect in their order.
struct Copy {
  CopyId id{};
  HostId from{};
  HostId to{};
  SegmentFile segment;
  /// Each is a position and a size.
  std::vector<std::pair<Bytes, Bytes>> ranges;
};

/// The host's agent is to end, and nothing more that it says counts.
struct EndHost {
  HostId host{};
  /// A host that is not lost is empty, and is given back.
  bool is_lost = false;
};

/// Restores processes and segments on a host from the newest checkpoint. A Start follows for each process.
struct RestoreProcesses {
  HostId host{};
  ProcessSet processes;
  std::vector<SegmentId> segments;
  /// Whether the rest of the job has stayed alive, and so its files must stay as they are.
  bool is_move = false;
};

}  // namespace ductile::control
