#pragma once

#include "collective/schedule/team.hpp"
#include "messaging/contexts.hpp"

namespace ductile::mpi::rma {

/// The members of a window, as one of them sees them.
struct WindowGroup {
  const collective::Team& team;
  const messaging::Context& failure_state;

  /// Whether a member is known to have died. It may have held a lock or a guard, so the window is then of no
  /// more use to anyone. The program has no handle with which to acknowledge that.
  bool is_broken() const { return failure_state.has_unacknowledged_failure(); }
};

}  // namespace ductile::mpi::rma
