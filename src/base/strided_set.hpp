#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace ductile {

/// Distinct numbers in some order, stored as runs of evenly spaced numbers. A regular set takes a few words
/// whatever its size. Equal sets have equal runs, however they were made.
class StridedSet {
 public:
  struct Run {
    std::uint64_t first = 0;
    /// Modulo 2^64, so a run may step down. A run of one number has the stride 1.
    std::uint64_t stride = 1;
    std::uint32_t first_index = 0;
    std::uint32_t size = 0;

    std::uint64_t at(std::uint32_t offset) const { return first + offset * stride; }
    bool operator==(const Run&) const = default;
  };

  std::uint32_t size() const { return size_; }

  /// Every send looks up its destination here, so the first run is inline and needs no search.
  std::uint64_t operator[](std::uint32_t index) const {
    const Run& run = index < first_run_.size ? first_run_ : later_run_of(index);
    return run.at(index - run.first_index);
  }

  /// Takes time by the number of runs.
  std::optional<std::uint32_t> index_of(std::uint64_t value) const {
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

  std::size_t run_count() const { return size_ == 0 ? 0 : 1 + later_runs_.size(); }
  const Run& run(std::size_t index) const { return index == 0 ? first_run_ : later_runs_[index - 1]; }

  /// Appends `count` evenly spaced numbers, in constant time. The set must hold none of them.
  void append(std::uint64_t first, std::uint32_t count = 1, std::uint64_t stride = 1) {
    // The first numbers may fit a run with another stride. By the fourth at the latest, the last run has this
    // stride and takes all the rest.
    for (std::uint32_t done = 1; done <= count; ++done) {
      if (Run& last = append_one(first + (done - 1) * stride); last.stride == stride) {
        last.size += count - done;
        size_ += count - done;
        return;
      }
    }
  }

  bool operator==(const StridedSet&) const = default;

 private:
  const Run& later_run_of(std::uint32_t index) const {
    return *std::ranges::partition_point(
        later_runs_, [index](const Run& early) { return early.first_index + early.size <= index; });
  }

  Run& append_one(std::uint64_t value) {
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

  std::uint32_t size_ = 0;
  Run first_run_;
  std::vector<Run> later_runs_;
};

}  // namespace ductile
