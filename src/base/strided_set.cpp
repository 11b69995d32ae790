#include "base/strided_set.hpp"

#include <algorithm>

namespace ductile {

std::optional<std::uint32_t> StridedSet::index_of(std::uint64_t value) const {
  for (std::size_t index = 0; index < run_count(); ++index) {
    const Run& candidate = run(index);
    const auto distance = static_cast<std::int64_t>(value - candidate.first);
    const auto stride = static_cast<std::int64_t>(candidate.stride);
    const std::int64_t offset = stride == 1 ? distance : distance / stride;
    if (offset >= 0 && offset < candidate.size && offset * stride == distance) {
      return candidate.first_index + static_cast<std::uint32_t>(offset);
    }
  }
  return std::nullopt;
}

void StridedSet::append(std::uint64_t first, std::uint32_t count) {
  // The first numbers may fit a run with another stride. By the fourth at the latest, the last run has the
  // stride 1 and takes all the rest.
  for (std::uint32_t done = 1; done <= count; ++done) {
    if (Run& last = append_one(first + done - 1); last.stride == 1) {
      last.size += count - done;
      size_ += count - done;
      return;
    }
  }
}

StridedSet::Run& StridedSet::append_one(std::uint64_t value) {
  Run* last = later_runs_.empty() ? &first_run_ : &later_runs_.back();
  if (last->size == 0) {
    last->first = value;
  } else if (last->size == 1 && value != last->first) {
    last->stride = value - last->first;
  } else if (value != last->at(last->size)) {
    last = &later_runs_.emplace_back(Run{.first = value, .first_index = size_});
  }
  ++last->size;
  ++size_;
  return *last;
}

const StridedSet::Run& StridedSet::later_run_of(std::uint32_t index) const {
  return *std::ranges::partition_point(
      later_runs_, [index](const Run& early) { return early.first_index + early.size <= index; });
}

}  // namespace ductile
