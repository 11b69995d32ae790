#include "undo/log/appended_runs.hpp"

#include <algorithm>

#include "base/ids.hpp"

namespace ductile::undo {
namespace {

/// The last place up to `latest` where the text starts.
std::optional<std::uint64_t> find_backwards(const OpenFile& file, const std::string& text,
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

}  // namespace

bool try_to_locate(const OpenFile& file, std::vector<AppendedRun>& runs) {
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
