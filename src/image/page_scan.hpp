#pragma once

// The request PAGEMAP_SCAN of Linux 6.7, which the headers of older releases lack.

#include <sys/ioctl.h>

#include <array>
#include <cstdint>

namespace ductile::image {

enum class ScanEffect : std::uint64_t { none = 0, protect = 3 };

/// Calls back with the start and end of each run of present, anonymous pages that are not write-protected
/// through userfaultfd. `page_map` is a process's /proc/PID/pagemap. Returns false if the kernel cannot do
/// that.
inline bool scan_written_pages(int page_map, std::uint64_t start, std::uint64_t end, ScanEffect effect,
                               auto take) {
  constexpr std::uint64_t written = 2;
  constexpr std::uint64_t of_file = 4;
  constexpr std::uint64_t present = 8;
  struct Run {
    std::uint64_t start, end, categories;
  };
  std::array<Run, 256> runs;
  struct {
    std::uint64_t size, flags, start, end, walk_end, runs, room, most_pages, inverted, all_of, any_of,
        returned;
  } request{.size = sizeof request,
            .flags = static_cast<std::uint64_t>(effect),
            .end = end,
            .walk_end = start,
            .runs = reinterpret_cast<std::uint64_t>(runs.data()),
            .room = runs.size(),
            .inverted = of_file,
            .all_of = written | of_file | present,
            .returned = written};
  while (request.walk_end < end) {
    request.start = request.walk_end;
    const int count = ::ioctl(page_map, _IOWR('f', 16, decltype(request)), &request);
    if (count < 0) {
      return false;
    }
    for (int index = 0; index < count; ++index) {
      take(runs[index].start, runs[index].end);
    }
  }
  return true;
}

}  // namespace ductile::image
