#pragma once

// What /proc says of other processes.

#include <fmt/core.h>
#include <sys/types.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/text_scanner.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  /// The kernel's letter: R, S, T, Z and so on.
  char state = '?';
  pid_t group = 0;
  pid_t session = 0;
};

inline std::optional<ProcessEntry> look_up_process(pid_t pid) {
  const std::string line = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  image::TextScanner fields = image::fields_of_stat(line);
  const std::string_view state = fields.word();
  const auto parent = static_cast<pid_t>(fields.number());
  const auto group = static_cast<pid_t>(fields.number());
  const auto session = static_cast<pid_t>(fields.number());
  return state.empty() ? std::nullopt
                       : std::optional(ProcessEntry{pid, parent, state.front(), group, session});
}

inline bool is_running(pid_t pid) {
  const auto entry = look_up_process(pid);
  return entry && entry->state != 'Z';
}

inline std::vector<ProcessEntry> list_processes() {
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

/// Much quicker than `list_processes`, but it may miss a child while another ends.
inline std::vector<pid_t> list_children_quickly(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", parent), gone)) {
    for (const std::string& word : split(read_file(thread.path() / "children").value_or(""), " ")) {
      children.push_back(std::atoi(word.c_str()));
    }
  }
  return children;
}

/// A number from the process's `status` file, or 0.
inline std::uint64_t read_status_number(pid_t pid, std::string_view label, int base = 10) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return image::TextScanner(status).after(label).number(base);
}

/// As "'bash' with pid 4711".
inline std::string name_of_process(pid_t pid) {
  const std::string name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
  return fmt::format("'{}' with pid {}", name.substr(0, name.find('\n')), pid);
}

/// The status that waitpid is going to give for a process that has begun to end, or 0 if that is not known.
inline int coming_wait_status(pid_t pid) {
  // It is the 52nd field.
  const std::string line = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  return static_cast<int>(image::fields_of_stat(line).skip_words(49).number());
}

}  // namespace ductile::launcher
