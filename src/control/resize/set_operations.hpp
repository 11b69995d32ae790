#pragma once

#include <vector>

#include "control/membership/sets.hpp"

namespace ductile::control {

/// What an operation on sets comes to, before anything is changed.
struct Effect {
  std::vector<ProcessSet> outputs;
  ProcessSet leavers;
  /// Which of the outputs is the new processes, if there are any.
  std::optional<std::size_t> newcomers;
};

/// How many processes the operation starts. Throws an Error if the request does not say.
std::uint32_t processes_added_by(const Operate& request);

/// Throws an Error if the request makes no sense for its inputs, or if its outputs would not fit.
Effect effect_of(const Operate& request, const ProcessSet& newcomers, Sets& sets);

}  // namespace ductile::control
