#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <string>

#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

/// The lowest limit of a process's control group and of those above it, where Slurm sets its own. `groups` is
/// the text of /proc/PID/cgroup, and `root` is where they are mounted.
inline Bytes find_memory_limit(const std::string& groups, const std::filesystem::path& root) {
  Bytes lowest = std::numeric_limits<Bytes>::max();
  for (const std::string& line : split(groups, "\n")) {
    const std::size_t controllers = line.find(':') + 1;
    const std::size_t path = line.find(':', controllers) + 1;
    const bool is_unified = path == controllers + 1;
    if (!is_unified && std::ranges::count(split(line.substr(0, path), ":,"), "memory") == 0) {
      continue;
    }
    std::filesystem::path group = is_unified ? root : root / "memory";
    for (const std::string& part : split("./" + line.substr(path), "/")) {
      group /= part;
      const std::string text =
          read_file(group / (is_unified ? "memory.max" : "memory.limit_in_bytes")).value_or("");
      Bytes limit = lowest;
      std::from_chars(text.data(), text.data() + text.size(), limit);
      lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

}  // namespace ductile::launcher
