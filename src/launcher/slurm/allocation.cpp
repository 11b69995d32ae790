#include "launcher/slurm/allocation.hpp"

#include <algorithm>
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

/// 0 unless the job is heterogeneous.
std::uint32_t count_components() {
  return std::min(to_number(slurm_variable("SLURM_HET_SIZE")).value_or(0), max_ranks);
}

std::vector<HostEntry> nodes_of_component(const std::string& suffix) {
  const std::string nodes = slurm_variable("SLURM_JOB_NODELIST" + suffix);
  const std::string tasks = slurm_variable("SLURM_TASKS_PER_NODE" + suffix);
  return nodes_of_allocation(slurm_variable("SLURM_JOB_ID" + suffix),
                             nodes.empty() && !tasks.empty() ? os::host_name() : nodes, tasks,
                             slurm_variable("SLURM_JOB_CPUS_PER_NODE" + suffix));
}

/// The text between the first `before` and the next of the letters `after`. It is empty if there is none.
std::string text_after(const std::string& line, std::string_view before, std::string_view after) {
  const std::size_t found = line.find(before);
  const std::size_t start = found != std::string::npos ? found + before.size() : line.size();
  return line.substr(start, line.find_first_of(after, start) - start);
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
  std::vector<HostEntry> nodes;
  for (std::uint32_t index = 0; index < count_components(); ++index) {
    std::ranges::copy(nodes_of_component(fmt::format("_HET_GROUP_{}", index)), std::back_inserter(nodes));
  }
  return nodes.empty() ? nodes_of_component("") : nodes;
}

std::string slurm_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string exact_name_of(const std::string& job) {
  for (std::uint32_t index = 0; index < count_components(); ++index) {
    if (job == slurm_variable(fmt::format("SLURM_JOB_ID_HET_GROUP_{}", index))) {
      return fmt::format("{}+{}", slurm_variable("SLURM_JOB_ID_HET_GROUP_0"), index);
    }
  }
  const std::string task = slurm_variable("SLURM_ARRAY_TASK_ID");
  return job == slurm_variable("SLURM_JOB_ID") && !task.empty()
             ? slurm_variable("SLURM_ARRAY_JOB_ID") + '_' + task
             : job;
}

std::map<std::string, std::uint32_t> count_gpus_of_nodes(const std::string& details) {
  // As "Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)".
  std::map<std::string, std::uint32_t> gpus;
  if (details.find("TresPerNode=") != std::string::npos && details.find("TresPerJob=") == std::string::npos) {
    return gpus;
  }
  for (const std::string& line : split(details, "\n")) {
    std::uint32_t count = 0;
    for (const std::string& kind : split(text_after(line, " GRES=", " "), ")")) {
      const std::string indices = text_after(kind, "(IDX:", ")");
      if (!indices.empty() && split(kind, ",:(").front() == "gpu") {
        count += expand_node_list('[' + indices + ']').size();
      }
    }
    for (const std::string& node : expand_node_list(count > 0 ? text_after(line, " Nodes=", " ") : "")) {
      gpus[node] = count;
    }
  }
  return gpus;
}

std::set<std::string> find_nodes_of_failed_tasks(const std::string& errors) {
  // As "srun: error: n[2-3]: tasks 0-1: Exited with exit code 2".
  std::set<std::string> failed;
  for (const std::string& line : split(errors.substr(0, errors.rfind('\n') + 1), "\n")) {
    const std::string nodes = text_after(line, "srun: error: ", ": ");
    if (!nodes.empty() && line.find(nodes + ": task") != std::string::npos) {
      std::ranges::copy(expand_node_list(nodes), std::inserter(failed, failed.end()));
    }
  }
  return failed;
}

}  // namespace ductile::launcher
