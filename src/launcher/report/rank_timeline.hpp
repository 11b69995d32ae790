#pragma once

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

  void start(const Ranks& ranks, double time);
  void remove(const Ranks& ranks, double time);
  void remove_all(double time);

  /// The rank stops running. It runs again after `expect_replacement` and `start_replacements`, unless it is
  /// removed before that.
  void fail(std::uint32_t rank, double time);
  void expect_replacement(std::uint32_t rank);
  void start_replacements(double time);

  const std::vector<RunInterval>& intervals() const { return intervals_; }

 private:
  void end_interval(std::uint32_t rank, double time);

  std::map<std::uint32_t, double> running_since_;
  std::set<std::uint32_t> failed_;
  std::set<std::uint32_t> replaced_;
  std::vector<RunInterval> intervals_;
};

}  // namespace ductile::launcher
