#pragma once

#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// Takes the backtraces of all threads but the caller. The threads are parked for a moment, as for a
/// checkpoint, and their system calls do not notice.
control::Backtraces take_backtraces();

}  // namespace ductile::runtime
