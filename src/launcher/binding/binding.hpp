#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/binding/topology.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// How many ranks go on this machine, if the options give a count for each host, socket or other part.
std::optional<std::uint64_t> count_mapped_ranks(const PlacementOptions& options, Machine& machine);

/// Each rank's processors, or nothing if the ranks are not to be bound.
std::vector<Processors> bind_ranks(const PlacementOptions& options, std::uint32_t ranks, Machine& machine);

Processors bind_by_rank_file(const PlacementOptions& options, std::uint32_t rank, Machine& machine);

/// How many processors the ranks may use between them.
std::uint32_t count_usable_processors(const std::vector<Processors>& bindings, const Machine& machine);

/// As "bound to processors 0-3,8" or "not bound".
std::string describe_binding(const Processors& processors);

}  // namespace ductile::launcher
