#include "launcher/binding/binding.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/number_ranges.hpp"
#include "launcher/common/command_error.hpp"
#include "os/this_process.hpp"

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

const Topology& part_at(const std::vector<Topology>& parts, std::uint32_t index, std::string_view noun) {
  if (index >= parts.size()) {
    fail_usage("there is no {} {}: the job may use {} on {}", noun, index, parts.size(), os::host_name());
  }
  return parts[index];
}

Processors find_processors(const PlacementOptions& options, std::span<const ProcessorChoice> choices,
                           Machine& machine) {
  std::set<unsigned> found;
  for (const ProcessorChoice& choice : choices) {
    if (choice.is_by_kernel) {
      found.insert(choice.numbers.begin(), choice.numbers.end());
      continue;
    }
    const Topology scope =
        choice.socket ? part_at(parts_of(machine.topology(), Level::socket), *choice.socket, "socket")
                      : machine.topology();
    const std::vector<Topology> cores =
        parts_of(scope, options.threads_are_cores ? Level::thread : Level::core);
    for (std::size_t index = 0; index < (choice.numbers.empty() ? cores.size() : choice.numbers.size());
         ++index) {
      for (const HardwareThread& thread :
           part_at(cores, choice.numbers.empty() ? index : choice.numbers[index], "core")) {
        found.insert(thread.processor);
      }
    }
  }
  for (const unsigned processor : found) {
    if (!std::ranges::binary_search(machine.processors(), processor)) {
      fail_usage("processor {} is not among those that the job may use on {}, which are {}", processor,
                 os::host_name(), as_ranges(machine.processors()));
    }
  }
  return {found.begin(), found.end()};
}

/// Applies --cpu-set and --exclude-processors, once.
void confine(const PlacementOptions& options, Machine& machine) {
  if (machine.is_confined() || (!options.usable && options.excluded.empty())) {
    return;
  }
  Processors left =
      options.usable ? find_processors(options, {&*options.usable, 1}, machine) : machine.processors();
  std::erase_if(left,
                [&](unsigned processor) { return std::ranges::count(options.excluded, processor) != 0; });
  if (left.empty()) {
    fail_usage("all processors that the job may use on {} are excluded", os::host_name());
  }
  machine.confine_to(std::move(left));
}

/// Carries out --rank-by within the host.
void renumber(std::vector<Processors>& bindings, Level level, const Topology& topology) {
  const auto first_thread = [&](const Processors& binding) {
    return *std::ranges::find(topology, binding.front(), &HardwareThread::processor);
  };
  std::ranges::stable_sort(bindings, {},
                           [&](const Processors& one) { return first_thread(one).part(Level::thread); });
  std::map<unsigned, unsigned> ranks_on_part;
  std::multimap<unsigned, Processors> by_turn;
  for (Processors& binding : bindings) {
    const unsigned turn = level > Level::core ? ranks_on_part[first_thread(binding).part(level)]++ : 0;
    by_turn.emplace(turn, std::move(binding));
  }
  std::ranges::transform(by_turn, bindings.begin(), [](const auto& entry) { return entry.second; });
}

/// Nothing if the ranks are not to be bound.
std::vector<Processors> share_out(const PlacementOptions& options, std::uint32_t ranks, Machine& machine) {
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

}  // namespace

std::optional<std::uint64_t> count_mapped_ranks(const PlacementOptions& options, Machine& machine) {
  if (!options.ranks_per_part || options.counted_by == Level::host) {
    return options.ranks_per_part;
  }
  confine(options, machine);
  return *options.ranks_per_part * parts_of(machine.topology(), options.counted_by).size();
}

std::vector<Processors> bind_ranks(const PlacementOptions& options, std::uint32_t ranks, Machine& machine) {
  confine(options, machine);
  std::vector<Processors> bindings;
  if (!options.listed.empty()) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      bindings.push_back(
          find_processors(options, {&options.listed[rank % options.listed.size()], 1}, machine));
    }
    return bindings;
  }
  bindings = share_out(options, ranks, machine);
  if (!bindings.empty() && options.ranked_by && options.ranked_by != Level::host) {
    renumber(bindings, *options.ranked_by, machine.topology());
  }
  return bindings.empty() && machine.is_confined() ? std::vector(ranks, machine.processors()) : bindings;
}

Processors bind_by_rank_file(const PlacementOptions& options, std::uint32_t rank, Machine& machine) {
  return rank < options.rank_file.size()
             ? find_processors(options, options.rank_file[rank].processors, machine)
             : machine.processors();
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
