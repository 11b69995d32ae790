#include "launcher/slurm/allocation.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "launcher/common/text.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

[[noreturn]] void reject_slurm_text(std::string_view text) {
  fail(ErrorClass::other, "cannot understand '{}' in Slurm's description of the allocation", text);
}

std::uint32_t number_in(std::string_view digits, std::string_view whole) {
  const auto value = to_number(digits);
  if (!value) {
    reject_slurm_text(whole);
  }
  return *value;
}

/// Adds the names of one pattern, which may have several pairs of brackets.
void expand_node_pattern(const std::string& stem, std::string_view rest, std::vector<std::string>& names) {
  const auto open = rest.find('[');
  const auto close = rest.find(']');
  if (names.size() > max_ranks ||
      (open != std::string_view::npos && (close == std::string_view::npos || close < open))) {
    reject_slurm_text(stem + std::string(rest));
  }
  if (open == std::string_view::npos) {
    return names.push_back(stem + std::string(rest));
  }
  const std::vector<std::string> ranges = split(rest.substr(open + 1, close - open - 1), ",");
  if (ranges.empty()) {
    reject_slurm_text(stem + std::string(rest));
  }
  for (const std::string& range : ranges) {
    const std::string first = range.substr(0, range.find('-'));
    const std::uint64_t last = number_in(range.substr(range.find('-') + 1), range);
    if (last < number_in(first, range)) {
      reject_slurm_text(range);
    }
    for (std::uint64_t index = number_in(first, range); index <= last; ++index) {
      expand_node_pattern(fmt::format("{}{}{:0{}}", stem, rest.substr(0, open), index, first.size()),
                          rest.substr(close + 1), names);
    }
  }
}

std::string slurm_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<std::string> expand_node_list(std::string_view list) {
  std::vector<std::string> names;
  bool is_in_brackets = false;
  for (std::size_t start = 0, end = 0; start < list.size(); ++end) {
    if (end == list.size() || (list[end] == ',' && !is_in_brackets)) {
      expand_node_pattern({}, list.substr(start, end - start), names);
      start = end + 1;
    } else if (list[end] == '[' || list[end] == ']') {
      is_in_brackets = list[end] == '[';
    }
  }
  return names;
}

std::vector<std::uint32_t> expand_counts(std::string_view counts) {
  std::vector<std::uint32_t> expanded;
  for (const std::string& entry : split(counts, ",")) {
    const std::vector<std::string> parts = split(entry, "(x)");
    const std::uint32_t times = parts.size() > 1 ? number_in(parts[1], entry) : 1;
    if (parts.empty() || expanded.size() + times > max_ranks) {
      reject_slurm_text(entry);
    }
    expanded.insert(expanded.end(), times, number_in(parts[0], entry));
  }
  return expanded;
}

std::vector<HostEntry> nodes_of_allocation(const std::string& job, std::string_view nodes,
                                           std::string_view tasks, std::string_view processors) {
  const std::vector<std::uint32_t> processor_counts = expand_counts(processors);
  const std::vector<std::uint32_t> task_counts = tasks.empty() ? processor_counts : expand_counts(tasks);
  std::vector<HostEntry> hosts;
  for (const std::string& name : expand_node_list(nodes)) {
    const auto count_in = [index = hosts.size()](const std::vector<std::uint32_t>& counts) {
      return index < counts.size() ? std::max(counts[index], 1U) : 1;
    };
    hosts.push_back({.name = name,
                     .slots = count_in(task_counts),
                     .origin = "Slurm's allocation",
                     .slurm_job = job,
                     .slurm_processors = count_in(processor_counts)});
  }
  return hosts;
}

std::vector<HostEntry> nodes_of_own_allocation() {
  const std::string nodes = slurm_variable("SLURM_JOB_NODELIST");
  const std::string tasks = slurm_variable("SLURM_TASKS_PER_NODE");
  return nodes_of_allocation(slurm_variable("SLURM_JOB_ID"),
                             nodes.empty() && !tasks.empty() ? os::host_name() : nodes, tasks,
                             slurm_variable("SLURM_JOB_CPUS_PER_NODE"));
}

}  // namespace ductile::launcher
