#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "launcher/report/history.hpp"

namespace ductile::launcher {

/// Records from when to when each rank runs.
class RankTimeline {
 public:
  using Ranks = std::vector<std::uint32_t>;

  void start(const Ranks& ranks, double time) {
    for (const std::uint32_t rank : ranks) {
      running_since_.try_emplace(rank, time);
    }
  }

  void remove(const Ranks& ranks, double time) {
    for (const std::uint32_t rank : ranks) {
      end_interval(rank, time);
      failed_.erase(rank);
      replaced_.erase(rank);
    }
  }

  void remove_all(double time) {
    while (!running_since_.empty()) {
      end_interval(running_since_.begin()->first, time);
    }
    failed_.clear();
    replaced_.clear();
  }

  /// The rank stops running. It runs again after `expect_replacement` and `start_replacements`, unless it is
  /// removed before that.
  void fail(std::uint32_t rank, double time) {
    if (running_since_.contains(rank)) {
      end_interval(rank, time);
      failed_.insert(rank);
    }
  }

  void expect_replacement(std::uint32_t rank) { replaced_.insert(failed_.extract(rank)); }

  void start_replacements(double time) {
    start({replaced_.begin(), replaced_.end()}, time);
    replaced_.clear();
  }

  const std::vector<RunInterval>& intervals() const { return intervals_; }

 private:
  void end_interval(std::uint32_t rank, double time) {
    const auto since = running_since_.extract(rank);
    if (!since) {
      return;
    }
    time = std::max(time, since.mapped());
    RunInterval* last = intervals_.empty() ? nullptr : &intervals_.back();
    if (last != nullptr && last->first_rank + last->rank_count == rank && last->begin == since.mapped() &&
        last->end == time) {
      ++last->rank_count;
    } else {
      intervals_.push_back({rank, 1, since.mapped(), time});
    }
  }

  std::map<std::uint32_t, double> running_since_;
  std::set<std::uint32_t> failed_;
  std::set<std::uint32_t> replaced_;
  std::vector<RunInterval> intervals_;
};

}  // namespace ductile::launcher
