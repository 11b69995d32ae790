#pragma once

#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// Has a crash send its backtrace to the agent, and then take its course. A signal for which the program has
/// a handler of its own is left alone.
void report_crashes(const AgentLink& link);

}  // namespace ductile::runtime
