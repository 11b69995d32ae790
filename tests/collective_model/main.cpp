// Prints the table of bench/collectives-model.md. Given that file, it fails unless the file has the table.

#include <fmt/core.h>

#include "collective/collectives.hpp"
#include "collective/segments.hpp"
#include "critical_path.hpp"
#include "datatype/constructors.hpp"
#include "messaging/local_job.hpp"
#include "os/small_file.hpp"

namespace ductile::collective {
namespace {

constexpr Rank cores_per_cache = 8;

enum class Operation { broadcast, float_sum, integer_sum };

struct Case {
  const char* name;
  Operation operation;
  Bytes size;
  /// Whether ranks are dealt to the caches in turn, rather than bound in order.
  bool is_scattered = false;
};

/// The algorithms that pass every byte from rank to rank, as between hosts.
void plan_pairwise(Schedule& schedule, const Team& team, const Case& test, const ReductionArguments& data) {
  ReductionPlanner plan(Planner::among_peers(schedule, team), data.reduction);
  const Array input = plan.input(data.input, static_cast<Count>(test.size / sizeof(double)));
  const Array output = plan.output(data.output, input.count);
  if (test.operation == Operation::broadcast) {
    return choose_broadcast(plan.size(), test.size, Reach::several_hosts)(plan, output.buffer(), 0);
  }
  const ReductionShape shape = shape_of(plan, input);
  Allreduce& algorithm = choose_allreduce(plan.size(), shape, Reach::several_hosts);
  for_each_segment(plan, input, choose_segment(plan.size(), shape),
                   [&](Range segment) { algorithm(plan, input[segment], output[segment]); });
}

PathCost cost_of(const Case& test, Rank ranks, bool is_shared) {
  const Rank cache_count = ranks / cores_per_cache;
  std::vector<Rank> caches;
  std::vector<HardwareTree::Place> places;
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Rank cache = caches.emplace_back(test.is_scattered ? rank % cache_count : rank / cores_per_cache);
    const std::uint64_t socket = cache < cache_count / 2 ? 0 : 1;
    places.push_back({socket, socket, static_cast<std::uint64_t>(cache)});
  }
  const auto type = test.operation == Operation::integer_sum ? datatype::ElementType::int64
                                                             : datatype::ElementType::float64;
  const datatype::LayoutRef element = datatype::predefined(type);
  const Reduction sum(datatype::find_kernel(datatype::ReduceOp::sum, type), *element, *element,
                      datatype::ReduceOp::sum);
  std::vector<std::byte> memory(2 * test.size);
  const ReductionArguments data{memory.data(), memory.data() + test.size, sum};
  const Ref<const messaging::Roster> roster = make_ref<messaging::Roster>(ProcessId{0}, ranks);
  messaging::LocalJob job(1);
  std::vector<std::unique_ptr<Schedule>> schedules;
  for (Rank rank = 0; rank < ranks; ++rank) {
    Team team{&job[0], messaging::ContextId{8}, rank, roster, nullptr};
    if (is_shared) {
      team.hardware = make_ref<HardwareTree>(*roster, rank, places);
    }
    Schedule& schedule = *schedules.emplace_back(std::make_unique<Schedule>(team, 0));
    if (!is_shared && !is_for_wide_rounds(test.size)) {
      plan_pairwise(schedule, team, test, data);
    } else if (test.operation == Operation::broadcast) {
      plan_broadcast(schedule, team, {data.output, test.size}, 0);
    } else {
      plan_allreduce(schedule, team, data, static_cast<Count>(test.size / sizeof(double)));
    }
  }
  return CriticalPath(schedules, caches, is_shared).longest();
}

std::string describe(const PathCost& cost, Bytes size) {
  const auto copies = [&](Bytes bytes) { return static_cast<double>(bytes) / static_cast<double>(size); };
  const std::string lines = fmt::format("{} ({})", cost.lines, cost.far_lines);
  return size < cache_line
             ? lines + " | "
             : fmt::format("{} | {:.1f} ({:.1f})", lines, copies(cost.bytes), copies(cost.far_bytes));
}

std::string make_table() {
  constexpr Case cases[] = {
      {"broadcast, 8 B", Operation::broadcast, 8},
      {"broadcast, 8 B, scattered", Operation::broadcast, 8, true},
      {"broadcast, 16 KiB", Operation::broadcast, 16 * kibibyte},
      {"broadcast, 256 KiB", Operation::broadcast, 256 * kibibyte},
      {"broadcast, 4 MiB", Operation::broadcast, 4 * mebibyte},
      {"broadcast, 4 MiB, scattered", Operation::broadcast, 4 * mebibyte, true},
      {"float sum, 8 B", Operation::float_sum, 8},
      {"integer sum, 8 B, scattered", Operation::integer_sum, 8, true},
      {"float sum, 1 MiB", Operation::float_sum, mebibyte},
      {"float sum, 16 MiB", Operation::float_sum, 16 * mebibyte},
  };
  std::string table;
  for (const Case& test : cases) {
    for (const Rank ranks : {16, 64, 256}) {
      table += fmt::format("| {} | {} | {} | {} |\n", test.name, ranks,
                           describe(cost_of(test, ranks, false), test.size),
                           describe(cost_of(test, ranks, true), test.size));
    }
  }
  return table;
}

}  // namespace
}  // namespace ductile::collective

int main(int argc, char** argv) {
  const std::string table = ductile::collective::make_table();
  fmt::print("{}", table);
  return argc > 1 && ductile::os::read_small_file(argv[1]).value_or("").find(table) == std::string::npos ? 1
                                                                                                         : 0;
}
