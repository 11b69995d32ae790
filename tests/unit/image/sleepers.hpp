#pragma once

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/small_file.hpp"

namespace ductile::image {

/// Returns once all other threads have been seen asleep in the kernel, twice in a row.
inline void await_sleep_of_other_threads() {
  const auto is_at_rest = [](const std::filesystem::directory_entry& thread) {
    const auto stat = os::read_small_file(thread.path() / "stat");
    return thread.path().filename() == std::to_string(own_thread_id()) || !stat ||
           fields_of_stat(*stat).word() == "S";
  };
  for (int times = 0; times < 2; ::usleep(1000)) {
    times = std::ranges::all_of(std::filesystem::directory_iterator("/proc/self/task"), is_at_rest)
                ? times + 1
                : 0;
  }
}

}  // namespace ductile::image
