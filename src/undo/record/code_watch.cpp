#include "undo/record/code_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>

#include "undo/hook/call_search.hpp"
#include "undo/hook/generated_code.hpp"

namespace ductile::undo {
namespace {

/// The searches of all processes take at most one part in so many of the recorder's time.
constexpr int share_of_time = 100;

/// If the stack is executable, so are those of all threads, each of which lies above a guard, and before
/// Linux 5.8 all data. Those would be long to search, and full of lookalikes.
std::vector<hook::CodeRange> list_changeable_code(pid_t process) {
  std::vector<hook::CodeRange> ranges;
  std::vector<hook::CodeRange> guarded;
  std::set<std::string> names;
  std::uint64_t end_of_guard = 0;
  hook::visit_mappings(
      [&](const hook::MappedRange& next) {
        if (hook::holds_changeable_code(next)) {
          const std::string& name = *names.emplace(next.path.data()).first;
          (next.range.start == end_of_guard || name == "[stack]" ? guarded : ranges).push_back(next.range);
        }
        end_of_guard = next.rights[0] == '-' ? next.range.end : 0;
      },
      fmt::format("/proc/{}/maps", process).c_str());
  if (!names.contains("[stack]")) {
    ranges.insert(ranges.end(), guarded.begin(), guarded.end());
  }
  return names.contains("[stack]") && names.contains("[heap]") ? std::vector<hook::CodeRange>() : ranges;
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
        ranges, [&](hook::CodeRange code) { return search.find_change_through(memory, code) != 0; });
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
