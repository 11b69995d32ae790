#include "launcher/process/process_table.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

std::optional<ProcessEntry> look_up_process(pid_t pid) {
  // The line reads "pid (name) state parent ...", and the name may hold anything.
  const std::string line = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string::npos || name_end + 4 >= line.size()) {
    return std::nullopt;
  }
  return ProcessEntry{pid, std::atoi(&line[name_end + 4]), line[name_end + 2]};
}

std::vector<ProcessEntry> list_processes() {
  std::vector<ProcessEntry> processes;
  std::error_code no_proc;
  for (const auto& folder : std::filesystem::directory_iterator("/proc", no_proc)) {
    const pid_t pid = std::atoi(folder.path().filename().c_str());
    if (const auto entry = pid > 0 ? look_up_process(pid) : std::nullopt) {
      processes.push_back(*entry);
    }
  }
  return processes;
}

std::vector<pid_t> list_children_quickly(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", parent), gone)) {
    for (const std::string& word : split(read_file(thread.path() / "children").value_or(""), " ")) {
      children.push_back(std::atoi(word.c_str()));
    }
  }
  return children;
}

std::string name_of_process(pid_t pid) {
  const std::string name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
  return fmt::format("'{}' with pid {}", name.substr(0, name.find('\n')), pid);
}

int coming_wait_status(pid_t pid) {
  // It is the 52nd field, and the name, which is the second, ends at the last parenthesis.
  constexpr std::size_t place_after_name = 49;
  const std::string line = read_file(fmt::format("/proc/{}/stat", pid)).value_or(")");
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), " ");
  return fields.size() > place_after_name ? std::atoi(fields[place_after_name].c_str()) : 0;
}

bool was_started_with(pid_t pid, std::string_view assignment) {
  const std::string environment = '\0' + read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  return environment.find('\0' + std::string(assignment) + '\0') != std::string::npos;
}

}  // namespace ductile::launcher
