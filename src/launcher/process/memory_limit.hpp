#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <string>

#include "image/text_scanner.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

/// The lowest that `measure` gives for a process's control group and for those above it, where Slurm sets its
/// limits. `groups` is the text of /proc/PID/cgroup, and `root` is where they are mounted.
inline Bytes find_lowest_in_groups(const std::string& groups, const std::filesystem::path& root,
                                   auto measure) {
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
      if (Bytes limit = 0; std::from_chars(text.data(), text.data() + text.size(), limit).ec == std::errc()) {
        lowest = std::min(lowest, measure(group, is_unified, limit));
      }
    }
  }
  return lowest;
}

inline Bytes find_memory_limit(const std::string& groups, const std::filesystem::path& root) {
  return find_lowest_in_groups(groups, root,
                               [](const auto& /*group*/, bool /*is_unified*/, Bytes limit) { return limit; });
}

/// How much more the groups can take. Their caches of files and inodes count as free.
inline Bytes find_memory_headroom(const std::string& groups, const std::filesystem::path& root) {
  return find_lowest_in_groups(
      groups, root, [](const std::filesystem::path& group, bool is_unified, Bytes limit) {
        const std::string usage =
            read_file(group / (is_unified ? "memory.current" : "memory.usage_in_bytes")).value_or("");
        const std::string counts = '\n' + read_file(group / "memory.stat").value_or("");
        for (const char* name : {"active_file ", "inactive_file ", "slab_reclaimable "}) {
          limit += image::TextScanner(counts)
                       .after(fmt::format("\n{}{}", is_unified ? "" : "total_", name))
                       .number();
        }
        return limit - std::min(limit, image::TextScanner(usage).number());
      });
}

/// How much more the groups that limit memory may swap out.
inline Bytes find_swap_headroom(const std::string& groups, const std::filesystem::path& root) {
  return find_lowest_in_groups(
      groups, root, [](const std::filesystem::path& group, bool is_unified, Bytes limit) {
        const auto read = [&](const char* name, Bytes otherwise) {
          const std::string text = read_file(group / name).value_or("");
          std::from_chars(text.data(), text.data() + text.size(), otherwise);
          return otherwise;
        };
        constexpr Bytes unlimited = std::numeric_limits<Bytes>::max();
        const auto minus = [](Bytes first, Bytes second) { return first - std::min(first, second); };
        // The first version of control groups counts memory and swap together.
        return is_unified
                   ? minus(read("memory.swap.max", unlimited), read("memory.swap.current", 0))
                   : minus(minus(read("memory.memsw.limit_in_bytes", unlimited), limit),
                           minus(read("memory.memsw.usage_in_bytes", 0), read("memory.usage_in_bytes", 0)));
      });
}

}  // namespace ductile::launcher
