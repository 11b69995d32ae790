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
  void add(Range range);

  /// Both give ranges in rising order that do not touch.
  std::vector<Range> list() const;
  std::vector<Range> gaps_in(Range range) const;

  /// How many bytes of the set come right before the position.
  std::uint64_t length_before(std::uint64_t position) const;

 private:
  /// The end of each range, by its start.
  std::map<std::uint64_t, std::uint64_t> ranges_;
};

}  // namespace ductile::undo
