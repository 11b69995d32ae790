#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "collective/algorithms/algorithms.hpp"
#include "collective/collectives.hpp"
#include "datatype/constructors.hpp"
#include "messaging/local_job.hpp"

namespace ductile::collective {

using Value = std::uint64_t;
using Values = std::vector<Value>;

inline constexpr Rank most_ranks = 9;
/// What memory holds before a collective writes to it.
inline constexpr Value untouched = 0xdead;

/// Values that tell where they come from and whom they are for.
inline Values values_of(Rank from, Rank to, Count count) {
  Values values(count);
  for (Count index = 0; index < count; ++index) {
    values[index] = (Value(from) * 1009 + Value(to) * 31 + Value(index) + 1) * 0x9e3779b97f4a7c15;
  }
  return values;
}

inline void append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// A rank's values in memory. Odd ranks leave a gap after each, so that ranks use different datatypes.
class Memory {
 public:
  Memory(Rank rank, const Values& values)
      : stride_(1 + rank % 2), words_(values.size() * stride_ + 1, untouched) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      words_[index * stride_] = values[index];
    }
  }

  Memory(Rank rank, Count count) : Memory(rank, Values(count, untouched)) {}

  Array array() const { return {words_.data(), static_cast<Count>((words_.size() - 1) / stride_), *layout_}; }
  Buffer buffer() const { return array().buffer(); }
  RankBlocks blocks(Count count) const { return {words_.data(), count, *layout_}; }

  RankBlocks blocks(const std::vector<Count>& counts) {
    buffers_.clear();
    Count first = 0;
    for (const Count count : counts) {
      buffers_.push_back(array()[{first, count}].buffer());
      first += count;
    }
    return RankBlocks(buffers_);
  }

  /// Returns the values, and checks that nothing was written between or behind them.
  Values values() const {
    Values values;
    bool has_clean_gaps = true;
    for (std::size_t index = 0; index < words_.size(); ++index) {
      if (index % stride_ == 0 && index + 1 < words_.size()) {
        values.push_back(words_[index]);
      } else {
        has_clean_gaps &= words_[index] == untouched;
      }
    }
    EXPECT_TRUE(has_clean_gaps);
    return values;
  }

 private:
  std::size_t stride_;
  Values words_;
  datatype::LayoutRef layout_ = datatype::resized(*datatype::predefined(datatype::ElementType::uint64), 0,
                                                  static_cast<Displacement>(stride_ * sizeof(Value)));
  std::vector<Buffer> buffers_;
};

/// Runs collectives on all ranks of a local job, which take their turns in a seeded random order.
class Stage {
 public:
  /// Without credit, no send completes before its receive is posted.
  enum class Sends { eager, synchronous };
  /// Plans one rank's schedule. The last argument is the rank in the whole job.
  using PlanRank = std::function<void(Schedule&, const Team&, Rank)>;

  /// With a `first_side`, the job is an intercommunicator of that many ranks and the rest.
  Stage(Rank size, Sends sends, Rank first_side = 0)
      : job_(size, {sends == Sends::eager ? 2 * messaging::credit_batch : 0}) {
    const Ref<const messaging::Roster> first = make_ref<messaging::Roster>(ProcessId{0}, first_side);
    const Ref<const messaging::Roster> rest =
        make_ref<messaging::Roster>(ProcessId(first_side), size - first_side);
    for (Rank rank = 0; rank < size; ++rank) {
      const messaging::ContextId context{8};
      teams_.push_back(rank < first_side ? Team{&job_[rank], context, rank, first, rest}
                                         : Team{&job_[rank], context, rank - first_side, rest,
                                                first_side == 0 ? nullptr : first});
    }
  }

  Rank size() const { return job_.size(); }
  messaging::LocalJob& job() { return job_; }
  const Team& team(Rank rank) const { return teams_[rank]; }
  Schedule& schedule(Rank rank) { return *schedules_[rank]; }

  /// Tells the ranks of an intracommunicator where they are.
  void place(const HostMap& hosts) {
    const auto map = std::make_shared<const HostMap>(hosts);
    for (Team& team : teams_) {
      team.hosts = hosts.has_several_hosts() ? make_ref<TeamHosts>(team.local, team.rank, map) : nullptr;
    }
  }

  /// Tells the ranks of one host where they are bound, or has them forget it.
  void bind(const std::vector<HardwareTree::Place>& places, bool is_crowded = false) {
    for (Team& team : teams_) {
      team.hardware =
          places.empty() ? nullptr : make_ref<HardwareTree>(*team.local, team.rank, places, is_crowded);
    }
  }

  void plan(const PlanRank& plan_rank) {
    schedules_.clear();
    const Tag tag = sequence_.next();
    for (Rank rank = 0; rank < size(); ++rank) {
      schedules_.push_back(std::make_unique<Schedule>(teams_[rank], tag, &cache_));
      plan_rank(*schedules_.back(), teams_[rank], rank);
    }
  }

  /// Runs what was planned. Now and then it switches the transport half-way.
  void run() {
    std::vector<bool> has_started(size());
    const bool switches = random_() % 32 == 0;
    for (Rank turn = 0; turn < 8 * size(); ++turn) {
      const auto rank = static_cast<Rank>(random_() % size());
      if (has_started[rank]) {
        messaging::Access(job_[rank])->progress();
      } else {
        schedules_[rank]->start();
        has_started[rank] = true;
      }
      if (switches && turn % (3 * size()) == size()) {
        job_.switch_transport();
      }
    }
    for (Rank rank = 0; rank < size(); ++rank) {
      if (!has_started[rank]) {
        schedules_[rank]->start();
      }
    }
    job_.settle();
    expect_all_complete();
  }

  /// Plans and runs a collective in which nothing goes wrong.
  void play(const PlanRank& plan_rank) {
    plan([&](Schedule& schedule, const Team& team, Rank rank) {
      if (random_() % 2 == 0) {
        schedule.allow_early_sends();
      }
      plan_rank(schedule, team, rank);
    });
    run();
    for (const auto& schedule : schedules_) {
      EXPECT_FALSE(schedule->error()) << schedule->error()->what();
    }
  }

  void play(const std::function<void(const Planner&)>& algorithm) {
    play(
        [&](Schedule& schedule, const Team& team, Rank) { algorithm(Planner::among_peers(schedule, team)); });
  }

  /// Plans and runs a collective, and says how many frames went from one of these hosts to another.
  std::uint64_t count_crossings(const HostMap& hosts, const PlanRank& plan_rank) {
    const std::uint64_t before = crossings_so_far(hosts);
    plan(plan_rank);
    for (const auto& schedule : schedules_) {
      schedule->start();
    }
    job_.settle();
    expect_all_complete();
    return crossings_so_far(hosts) - before;
  }

  /// Runs a planned barrier, to which one rank comes late.
  void expect_all_to_wait_for(Rank last) {
    for (Rank rank = 0; rank < size(); ++rank) {
      if (rank != last) {
        schedules_[rank]->start();
      }
    }
    job_.settle();
    for (Rank rank = 0; rank < size(); ++rank) {
      EXPECT_TRUE(rank == last || !schedules_[rank]->is_complete()) << rank << " did not wait for " << last;
    }
    schedules_[last]->start();
    job_.settle();
    expect_all_complete();
  }

  /// A memory for each rank, from a count or from values.
  template <class Contents>
  std::vector<Memory> memories(Contents contents_of) const {
    std::vector<Memory> all;
    all.reserve(size());
    for (Rank rank = 0; rank < size(); ++rank) {
      all.emplace_back(rank, contents_of(rank));
    }
    return all;
  }

 private:
  std::uint64_t crossings_so_far(const HostMap& hosts) {
    std::uint64_t frames = 0;
    for (Rank from = 0; from < size(); ++from) {
      for (const ProcessId to : ProcessSet(ProcessId{0}, size())) {
        if (hosts.host_of(to) != hosts.host_of(ProcessId(from))) {
          frames += job_[from].traffic(ProcessSet::only(to)).sent;
        }
      }
    }
    return frames;
  }

  void expect_all_complete() {
    for (Rank rank = 0; rank < size(); ++rank) {
      if (!schedules_[rank]->is_complete()) {
        ADD_FAILURE() << "rank " << rank << " hangs";
        std::abort();
      }
      for (const Plane plane : {Plane::collective, Plane::one_side}) {
        const messaging::Envelope any{teams_[rank].context_of(plane), messaging::any_source,
                                      messaging::any_tag};
        EXPECT_EQ(messaging::Access(job_[rank])->find_message(any), nullptr) << "rank " << rank;
      }
    }
  }

  messaging::LocalJob job_;
  std::vector<Team> teams_;
  TagSequence sequence_;
  ScratchCache cache_;
  std::vector<std::unique_ptr<Schedule>> schedules_;
  std::mt19937 random_{1};
};

/// Calls `test` on jobs of 1 to 9 ranks, with both kinds of sends, and with counts that are zero, fewer than
/// the ranks, not divisible, and too large for one frame.
inline void on_every_job(const std::function<void(Stage&, Count)>& test) {
  for (Rank size = 1; size <= most_ranks; ++size) {
    for (const auto sends : {Stage::Sends::eager, Stage::Sends::synchronous}) {
      Stage stage(size, sends);
      for (const Count count : {0, 1, 23, sends == Stage::Sends::eager ? 301 : 5}) {
        SCOPED_TRACE(testing::Message() << size << " ranks, count " << count << ", sends " << number(sends));
        test(stage, count);
      }
    }
  }
}

}  // namespace ductile::collective
