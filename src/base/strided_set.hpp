#pragma once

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
  std::optional<std::uint32_t> index_of(std::uint64_t value) const;

  std::size_t run_count() const { return size_ == 0 ? 0 : 1 + later_runs_.size(); }
  const Run& run(std::size_t index) const { return index == 0 ? first_run_ : later_runs_[index - 1]; }

  /// Appends `count` consecutive numbers, in constant time. The set must hold none of them.
  void append(std::uint64_t first, std::uint32_t count = 1);

  bool operator==(const StridedSet&) const = default;

 private:
  const Run& later_run_of(std::uint32_t index) const;
  Run& append_one(std::uint64_t value);

  std::uint32_t size_ = 0;
  Run first_run_;
  std::vector<Run> later_runs_;
};

}  // namespace ductile
