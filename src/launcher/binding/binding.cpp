#include "launcher/binding/binding.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/number_ranges.hpp"
#include "launcher/common/command_error.hpp"

namespace ductile::launcher {
namespace {

std::vector<Topology> parts_of(const Topology& whole, Level level) {
  std::map<unsigned, Topology> by_number;
  for (const HardwareThread& thread : whole) {
    by_number[thread.part(level)].push_back(thread);
  }
  std::vector<Topology> parts;
  parts.reserve(by_number.size());
  for (auto& [part_number, part] : by_number) {
    parts.push_back(std::move(part));
  }
  return parts;
}

/// A part of the machine, such as a socket, and the ranks that divide it between them.
struct SharedPart {
  std::vector<Topology> cores;
  std::vector<std::uint32_t> ranks;
};

std::vector<SharedPart> assign_ranks_to_parts(const PlacementOptions& options, std::uint32_t ranks,
                                              const Topology& topology) {
  const bool counted = options.ranks_per_part && options.counted_by != Level::host;
  const Level spread = options.spread_over > Level::core ? options.spread_over : Level::host;
  const bool by_thread =
      options.threads_are_cores || options.bind_to == Level::thread || options.spread_over == Level::thread;
  std::vector<SharedPart> shared_parts;
  for (const Topology& part : parts_of(topology, counted ? options.counted_by : spread)) {
    shared_parts.push_back({parts_of(part, by_thread ? Level::thread : Level::core)});
  }
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    shared_parts[rank / (counted ? *options.ranks_per_part : 1) % shared_parts.size()].ranks.push_back(rank);
  }
  return shared_parts;
}

/// The hardware threads of the rank at `index` in a shared part.
Topology share_of(const PlacementOptions& options, const SharedPart& shared, std::size_t index) {
  const std::size_t cores = shared.cores.size();
  const std::size_t members = shared.ranks.size();
  const bool packed = options.cores_per_rank || (options.bind_to && *options.bind_to <= Level::core);
  const std::size_t width = packed            ? options.cores_per_rank.value_or(1)
                            : options.bind_to ? 1
                                              : cores / members;
  if (options.cores_per_rank && width * members > cores) {
    fail_usage("{} ranks with {} cores each do not fit on {} cores", members, width, cores);
  }
  const std::size_t first = packed ? index * width % cores : index * cores / members;
  Topology share;
  for (std::size_t core = first; core < first + width; ++core) {
    share.insert(share.end(), shared.cores[core].begin(), shared.cores[core].end());
  }
  return share;
}

/// The processors of all the parts at `level` that the share touches.
Processors widen(const Topology& share, Level level, const Topology& topology) {
  std::set<unsigned> touched;
  for (const HardwareThread& thread : share) {
    touched.insert(thread.part(level));
  }
  Processors processors;
  for (const HardwareThread& thread : topology) {
    if (touched.contains(thread.part(level))) {
      processors.push_back(thread.processor);
    }
  }
  std::sort(processors.begin(), processors.end());
  return processors;
}

}  // namespace

std::optional<std::uint64_t> count_mapped_ranks(const PlacementOptions& options, Machine& machine) {
  if (!options.ranks_per_part || options.counted_by == Level::host) {
    return options.ranks_per_part;
  }
  return *options.ranks_per_part * parts_of(machine.topology(), options.counted_by).size();
}

std::vector<Processors> bind_ranks(const PlacementOptions& options, std::uint32_t ranks, Machine& machine) {
  const bool by_default = !options.bind_to && !options.cores_per_rank;
  const bool has_whole_host = ranks == 1 && options.counted_by == Level::host;
  if (options.bind_to == Level::host ||
      (by_default && (has_whole_host || ranks > machine.processor_count()))) {
    return {};
  }
  std::vector<Processors> bindings(ranks);
  for (const SharedPart& shared : assign_ranks_to_parts(options, ranks, machine.topology())) {
    if (by_default && shared.ranks.size() > shared.cores.size()) {
      return {};
    }
    for (std::size_t index = 0; index < shared.ranks.size(); ++index) {
      bindings[shared.ranks[index]] = widen(share_of(options, shared, index),
                                            options.bind_to.value_or(Level::thread), machine.topology());
    }
  }
  return bindings;
}

std::uint32_t count_usable_processors(const std::vector<Processors>& bindings, const Machine& machine) {
  std::set<unsigned> used;
  for (const Processors& processors : bindings) {
    used.insert(processors.begin(), processors.end());
  }
  return static_cast<std::uint32_t>(bindings.empty() ? machine.processor_count() : used.size());
}

std::string describe_binding(const Processors& processors) {
  if (processors.empty()) {
    return "not bound";
  }
  return fmt::format("bound to processor{} {}", processors.size() == 1 ? "" : "s", as_ranges(processors));
}

}  // namespace ductile::launcher
