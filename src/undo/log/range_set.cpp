#include "undo/log/range_set.hpp"

namespace ductile::undo {

void RangeSet::add(Range range) {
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

std::vector<Range> RangeSet::list() const {
  std::vector<Range> all;
  for (const auto& [start, end] : ranges_) {
    all.push_back({start, end});
  }
  return all;
}

std::vector<Range> RangeSet::gaps_in(Range range) const {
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

std::uint64_t RangeSet::length_before(std::uint64_t position) const {
  const auto next = ranges_.lower_bound(position);
  return next != ranges_.begin() && std::prev(next)->second >= position ? position - std::prev(next)->first
                                                                        : 0;
}

}  // namespace ductile::undo
