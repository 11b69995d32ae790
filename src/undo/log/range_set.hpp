#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace ductile::undo {

/// The bytes from `start` up to `end`.
struct Range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - start; }
  bool operator==(const Range&) const = default;
};

/// A set of a file's bytes.
class RangeSet {
 public:
  RangeSet() = default;
  explicit RangeSet(Range range) { add(range); }

  void add(Range range) {
    if (range.start >= range.end) {
      return;
    }
    auto next = ranges_.upper_bound(range.start);
    if (next != ranges_.begin() && std::prev(next)->second >= range.start) {
      --next;
    }
    while (next != ranges_.end() && next->first <= range.end) {
      range = {std::min(range.start, next->first), std::max(range.end, next->second)};
      next = ranges_.erase(next);
    }
    ranges_.emplace_hint(next, range.start, range.end);
  }

  /// The ranges come in rising order and do not touch, here and in `gaps_in`.
  std::vector<Range> list() const {
    std::vector<Range> all;
    for (const auto& [start, end] : ranges_) {
      all.push_back({start, end});
    }
    return all;
  }

  std::vector<Range> gaps_in(Range range) const {
    std::vector<Range> gaps;
    auto next = ranges_.upper_bound(range.start);
    std::uint64_t position =
        next != ranges_.begin() ? std::max(range.start, std::prev(next)->second) : range.start;
    for (; next != ranges_.end() && next->first < range.end; ++next) {
      gaps.push_back({position, next->first});
      position = next->second;
    }
    if (position < range.end) {
      gaps.push_back({position, range.end});
    }
    return gaps;
  }

  /// How many bytes of the set come right before the position.
  std::uint64_t length_before(std::uint64_t position) const {
    const auto next = ranges_.lower_bound(position);
    return next != ranges_.begin() && std::prev(next)->second >= position ? position - std::prev(next)->first
                                                                          : 0;
  }

 private:
  /// The end of each range, by its start.
  std::map<std::uint64_t, std::uint64_t> ranges_;
};

}  // namespace ductile::undo
