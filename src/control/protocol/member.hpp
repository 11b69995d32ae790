#pragma once

#include <cstdint>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

enum class Phase : std::uint8_t {
  /// Started, and yet to say Hello. A program that does not use MPI stays here.
  started,
  /// Connected, with the world model or a session open.
  in_use,
  /// Connected, with nothing open.
  finalized,
  /// Disconnected with nothing open. A wrapper script may run another MPI program.
  detached,
  /// Disconnected while in use. The agent is about to report how the process ended.
  vanished,
  /// Killed, and due to be replaced.
  failed,
  ended,
};

/// How much the job depends on a process.
enum class Standing : std::uint8_t {
  essential,
  /// Started after the job, and yet to share a communicator with the others.
  newcomer,
  /// No longer in ductile://job, though the program may not have noticed.
  leaver,
  /// A leaver that the program has let go.
  released,
  /// Spawned, and disconnected from its parents. It matters only to its own world.
  independent,
};

/// One process of the job, as the controller, its snapshot and `ductile status` know it.
struct Member {
  Incarnation who;
  Role role;
  HostId host{};
  SetId world{};
  Arrival arrival = Arrival::at_launch;
  Standing standing = Standing::essential;
  Phase phase = Phase::started;
  /// How many MPI programs this incarnation has run; a wrapper script may run several in turn. A process that
  /// was added later counts on from the process that asked for it.
  std::uint32_t runs = 0;
  /// How often the process has died of its own fault since the store's last commit.
  std::uint32_t crashes = 0;

  ProcessId process() const { return who.process; }
  bool connected() const { return phase == Phase::in_use || phase == Phase::finalized; }
  bool is_leaving() const { return standing == Standing::leaver || standing == Standing::released; }
  /// Whether the job outlives the process's death under any --on-failure.
  bool is_dispensable() const { return standing == Standing::newcomer || standing == Standing::released; }
};

}  // namespace ductile::control
