#pragma once

// Several jobs may append to one file. When one restarts, it takes its lines out, and the others' lines move.
// So a run of appended bytes is known by its first and last bytes too.

#include <algorithm>
#include <vector>

#include "base/ids.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// The last place up to `latest` where the text starts.
inline std::optional<std::uint64_t> find_backwards(const OpenFile& file, const std::string& text,
                                                   std::uint64_t latest) {
  std::string window;
  for (std::uint64_t reach = 0, end = latest + 1; end > 0; reach = std::min(2 * reach + 4096, mebibyte)) {
    const std::uint64_t start = end - std::min(end, reach + 1);
    window.resize(end - 1 - start + text.size());
    window.resize(file.read(start, std::as_writable_bytes(std::span(window))));
    if (const std::size_t found = window.rfind(text); found != std::string::npos) {
      return start + found;
    }
    end = start;
  }
  return std::nullopt;
}

/// Gives each run the offset where it is now, which is never later than it was. Changes nothing, and returns
/// false, unless all runs have a head and are found.
inline bool try_to_locate(const OpenFile& file, std::vector<AppendedRun>& runs) {
  const std::uint64_t size = file.status().stamp.size;
  std::vector<AppendedRun> located = runs;
  RangeSet taken;
  for (std::size_t index = located.size(); index-- > 0;) {
    AppendedRun& run = located[index];
    const Range old = run.range;
    for (std::uint64_t latest = old.start;; latest = run.range.start - 1) {
      const auto start = run.head.empty() ? std::nullopt : find_backwards(file, run.head, latest);
      if (!start) {
        return false;
      }
      run.range = {*start, *start + old.size()};
      if (run.range.end <= size && taken.gaps_in(run.range) == std::vector{run.range} &&
          (!run.tail || file.checksum_of_tail(run.range) == run.tail)) {
        break;
      }
      if (*start == 0) {
        return false;
      }
    }
    taken.add(run.range);
  }
  runs = std::move(located);
  return true;
}

}  // namespace ductile::undo
