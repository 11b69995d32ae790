#include "datatype/pattern.hpp"

#include <algorithm>
#include <utility>

#include "datatype/release.hpp"

namespace ductile::datatype {
namespace {

constexpr Count most_runs_in_a_record = 16;

/// Longer lists are shared, not copied into the list that uses them, so nesting stays linear in cost.
constexpr std::size_t longest_inlined_list = 8;

Pattern as_one_unit(std::vector<Pattern> parts) {
  const Displacement offset = parts.front().offset;
  auto list = std::make_shared<PatternList>(std::move(parts));
  const Bytes size = list->size;
  return {.offset = offset, .count = 1, .unit_size = size, .inner = std::move(list)};
}

bool spans(const Pattern& pattern, Displacement distance) {
  Displacement span = 0;
  return !__builtin_mul_overflow(pattern.count, pattern.stride, &span) && span == distance;
}

bool try_to_lengthen_run(Pattern& last, const Pattern& next) {
  if (!last.is_run() || !next.is_run() ||
      next.offset - last.offset != static_cast<Displacement>(last.unit_size)) {
    return false;
  }
  last.unit_size += next.unit_size;
  return true;
}

bool try_to_continue_stride(Pattern& last, const Pattern& next) {
  if (last.unit_size != next.unit_size || last.inner != next.inner) {
    return false;
  }
  const Displacement distance = next.offset - last.offset;
  const Displacement stride = last.count == 1 ? distance : last.stride;
  if ((last.count > 1 && !spans(last, distance)) || (next.count > 1 && next.stride != stride)) {
    return false;
  }
  last.stride = stride;
  last.count += next.count;
  return true;
}

}  // namespace

PatternList::PatternList(std::vector<Pattern> patterns) : parts(std::move(patterns)) {
  const Displacement origin = parts.front().offset;
  Count units = 0;
  for (Pattern& part : parts) {
    part.offset -= origin;
    part.start = size;
    size += part.size();
    units += part.count;
    if (part.inner) {
      depth = std::max(depth, part.inner->depth + 1);
    }
  }
  is_record = depth == 1 && units <= most_runs_in_a_record;
}

PatternList::~PatternList() {
  release_without_recursion(parts);
}

Pattern run_of(Bytes size) {
  return {.count = 1, .unit_size = size};
}

Pattern repeated(Pattern pattern, Count count, Displacement stride) {
  if (count == 0 || pattern.size() == 0) {
    return {};
  }
  if (count == 1) {
    return pattern;
  }
  if (pattern.is_run() && stride == static_cast<Displacement>(pattern.unit_size)) {
    pattern.unit_size *= static_cast<Bytes>(count);
    return pattern;
  }
  if (pattern.count > 1) {
    if (spans(pattern, stride)) {
      pattern.count *= count;
      return pattern;
    }
    pattern = as_one_unit({std::move(pattern)});
  }
  pattern.count = count;
  pattern.stride = stride;
  return pattern;
}

void PatternJoiner::append(Pattern pattern) {
  if (pattern.size() == 0) {
    return;
  }
  if (pattern.count > 1 || !pattern.inner || pattern.inner->parts.size() > longest_inlined_list) {
    append_merging(std::move(pattern));
    return;
  }
  for (Pattern part : pattern.inner->parts) {
    part.offset += pattern.offset;
    append_merging(std::move(part));
  }
}

void PatternJoiner::append_merging(Pattern pattern) {
  if (!parts_.empty() && try_to_lengthen_run(parts_.back(), pattern)) {
    return;
  }
  // The last run can no longer grow, so only now can it be merged into the stride of those before it.
  if (parts_.size() >= 2 && try_to_continue_stride(parts_[parts_.size() - 2], parts_.back())) {
    parts_.pop_back();
  }
  parts_.push_back(std::move(pattern));
}

Pattern PatternJoiner::finish() && {
  if (parts_.size() >= 2 && try_to_continue_stride(parts_[parts_.size() - 2], parts_.back())) {
    parts_.pop_back();
  }
  if (parts_.empty()) {
    return {};
  }
  if (parts_.size() == 1) {
    return std::move(parts_.front());
  }
  parts_.shrink_to_fit();
  return as_one_unit(std::move(parts_));
}

}  // namespace ductile::datatype
