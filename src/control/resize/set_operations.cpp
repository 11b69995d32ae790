#include "control/resize/set_operations.hpp"

#include <numeric>

#include "base/error.hpp"

namespace ductile::control {
namespace {

ProcessSet combine(SetOperation operation, const std::vector<std::string>& inputs, Sets& sets) {
  ProcessSet result = sets.describe(inputs.front()).members;
  for (const std::string& name : std::span(inputs).subspan(1)) {
    const ProcessSet next = sets.describe(name).members;
    result = operation == SetOperation::subtract    ? result.without(next)
             : operation == SetOperation::intersect ? result.within(next)
                                                    : result.followed_by(next);
  }
  return result;
}

ProcessSet last_of(const ProcessSet& input, std::optional<std::uint32_t> count) {
  if (!count) {
    fail(ErrorClass::info_nokey, "info lacks mpi_num_procs_sub, the number of processes to remove");
  }
  if (*count > input.size()) {
    fail(ErrorClass::info_value, "mpi_num_procs_sub is {}, and the input has {} processes", *count,
         input.size());
  }
  return input.slice(input.size() - *count, *count);
}

std::vector<ProcessSet> split(const ProcessSet& input, const std::vector<std::uint32_t>& sizes) {
  if (sizes.empty()) {
    fail(ErrorClass::info_nokey, "info lacks mpi_part_sizes, the sizes of the pieces");
  }
  if (const auto total = std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
      total != input.size()) {
    fail(ErrorClass::info_value, "mpi_part_sizes add up to {}, and the input has {} processes", total,
         input.size());
  }
  std::vector<ProcessSet> parts;
  std::uint32_t start = 0;
  for (const std::uint32_t size : sizes) {
    parts.push_back(input.slice(start, size));
    start += size;
  }
  return parts;
}

Effect effect_on(const ProcessSet& input, const Operate& request, const ProcessSet& newcomers) {
  switch (request.operation) {
    case SetOperation::add:
      return {{newcomers}, {}, 0};
    case SetOperation::grow:
      return {{newcomers, input.followed_by(newcomers)}, {}, 0};
    case SetOperation::sub: {
      const ProcessSet leavers = last_of(input, request.removed.value_or(input.size()));
      return {{leavers}, leavers};
    }
    case SetOperation::shrink: {
      const ProcessSet leavers = last_of(input, request.removed);
      return {{leavers, input.without(leavers)}, leavers};
    }
    case SetOperation::replace: {
      const ProcessSet leavers = last_of(input, request.removed);
      return {{leavers, newcomers, input.without(leavers).followed_by(newcomers)}, leavers, 1};
    }
    case SetOperation::split:
      return {split(input, request.part_sizes)};
    default:
      return {{input}};
  }
}

void require_room(const Operate& request, std::size_t outputs, SetId first) {
  Bytes needed = 0;
  for (std::uint32_t index = 0; index < outputs; ++index) {
    needed += name_of(SetId{number(first) + index}).size() + 1;
  }
  if (needed > request.room.value_or(needed)) {
    fail(ErrorClass::truncate, "the outputs' names take {} bytes, and output_size is {}", needed,
         *request.room);
  }
  if (request.most_outputs && outputs > *request.most_outputs) {
    fail(ErrorClass::truncate, "the operation has {} outputs, and noutput is {}", outputs,
         *request.most_outputs);
  }
}

}  // namespace

std::uint32_t processes_added_by(const Operate& request) {
  const SetOperation operation = request.operation;
  if (operation != SetOperation::add && operation != SetOperation::grow &&
      operation != SetOperation::replace) {
    return 0;
  }
  if (!request.added) {
    fail(ErrorClass::info_nokey, "info lacks mpi_num_procs_add, the number of processes to add");
  }
  return *request.added;
}

Effect effect_of(const Operate& request, const ProcessSet& newcomers, Sets& sets) {
  if (request.inputs.empty() && request.operation != SetOperation::add) {
    fail(ErrorClass::arg, "the operation needs an input set");
  }
  const ProcessSet input =
      request.inputs.empty() ? ProcessSet() : combine(request.operation, request.inputs, sets);
  Effect effect = effect_on(input, request, newcomers);
  require_room(request, effect.outputs.size(), sets.next_id());
  return effect;
}

}  // namespace ductile::control
