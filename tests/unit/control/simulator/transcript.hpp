#pragma once

#include <string>

#include "control/protocol/job_messages.hpp"
#include "control/protocol/job_plan.hpp"

namespace ductile::control {

inline JobPlan plan_for(std::uint32_t size, Limits limits = {}) {
  return {{{"node", 2, 64 * mebibyte}}, std::vector<Seat>(size), limits};
}

/// As "0 1 4".
std::string describe(const ProcessSet& processes);
/// As "Admitted v2 [0 1 4]".
std::string describe(const Reply& reply);
std::string describe(const Event& event);

/// The actions that the ranks would notice, as "start 1.2; all: Resume; finish 0", and perhaps all the
/// others.
std::string transcript(const Actions& actions, bool in_full = false);

}  // namespace ductile::control
