#include "undo/record/code_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "undo/hook/call_search.hpp"
#include "undo/hook/generated_code.hpp"

namespace ductile::undo {
namespace {

/// The searches of all processes take at most one part in so many of the recorder's time.
constexpr int share_of_time = 100;

/// If the stack is executable, so are those of all threads, and before Linux 5.8 all data. Those would be
/// long to search, and full of lookalikes.
std::vector<hook::CodeRange> list_changeable_code(pid_t process) {
  std::vector<hook::CodeRange> ranges;
  bool are_data_executable = false;
  hook::visit_mappings(
      [&](const hook::MappedRange& next) {
        if (hook::holds_changeable_code(next)) {
          ranges.push_back(next.range);
          are_data_executable = are_data_executable || next.path.data() == std::string_view("[stack]");
        }
      },
      fmt::format("/proc/{}/maps", process).c_str());
  return are_data_executable ? std::vector<hook::CodeRange>() : ranges;
}

}  // namespace

std::vector<pid_t> CodeWatch::search() {
  std::vector<pid_t> found;
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    auto& [pid, process] = *entry;
    const os::Nanoseconds start = os::now();
    if (start < process.next_search) {
      ++entry;
      continue;
    }
    const std::vector<hook::CodeRange> ranges = list_changeable_code(pid);
    hook::CallSearch<32 << 10> search;
    const int memory = process.memory.get();
    const bool has_call = std::ranges::any_of(
        ranges, [&](hook::CodeRange code) { return search.find_change(memory, code) != 0; });
    if (has_call) {
      found.push_back(pid);
    }
    process.next_search =
        start + std::max(interval_, (os::now() - start) * share_of_time * std::ssize(processes_));
    entry = has_call || ranges.empty() ? processes_.erase(entry) : std::next(entry);
  }
  return found;
}

}  // namespace ductile::undo
