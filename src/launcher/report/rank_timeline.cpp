#include "launcher/report/rank_timeline.hpp"

#include <algorithm>

namespace ductile::launcher {

void RankTimeline::start(const Ranks& ranks, double time) {
  for (const std::uint32_t rank : ranks) {
    running_since_.try_emplace(rank, time);
  }
}

void RankTimeline::remove(const Ranks& ranks, double time) {
  for (const std::uint32_t rank : ranks) {
    end_interval(rank, time);
    failed_.erase(rank);
    replaced_.erase(rank);
  }
}

void RankTimeline::remove_all(double time) {
  while (!running_since_.empty()) {
    end_interval(running_since_.begin()->first, time);
  }
  failed_.clear();
  replaced_.clear();
}

void RankTimeline::fail(std::uint32_t rank, double time) {
  if (running_since_.contains(rank)) {
    end_interval(rank, time);
    failed_.insert(rank);
  }
}

void RankTimeline::expect_replacement(std::uint32_t rank) {
  replaced_.insert(failed_.extract(rank));
}

void RankTimeline::start_replacements(double time) {
  start({replaced_.begin(), replaced_.end()}, time);
  replaced_.clear();
}

void RankTimeline::end_interval(std::uint32_t rank, double time) {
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

}  // namespace ductile::launcher
