#pragma once

// Counts what lies on the critical path of a collective on one host, from the schedules of all its ranks.
// bench/collectives-model.md gives the model.

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "collective/schedule/schedule.hpp"
#include "messaging/frames.hpp"
#include "transport/shm/pool.hpp"

namespace ductile::collective {

struct PathCost {
  /// Only for choosing the longest path. The weights are typical nanoseconds.
  double weight() const {
    return 30.0 * static_cast<double>(lines) + 70.0 * static_cast<double>(far_lines) +
           static_cast<double>(bytes + far_bytes) / 20;
  }

  void add_line(bool is_far) {
    ++lines;
    far_lines += is_far ? 1 : 0;
  }

  void add_copy(Bytes size, bool is_far = false) {
    bytes += size;
    far_bytes += is_far ? size : 0;
  }

  Count lines = 0;
  Count far_lines = 0;
  Bytes bytes = 0;
  Bytes far_bytes = 0;
};

class CriticalPath {
 public:
  CriticalPath(const std::vector<std::unique_ptr<Schedule>>& schedules, std::vector<Rank> caches,
               bool writes_once)
      : caches_(std::move(caches)), writes_once_(writes_once) {
    for (const auto& schedule : schedules) {
      ranks_.push_back({.next = schedule->first_step()});
    }
  }

  PathCost longest() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) {
        while (try_step(rank)) {
          has_moved = true;
        }
      }
    }
    PathCost longest;
    for (const RankState& state : ranks_) {
      if (state.next != nullptr || !state.receives.empty()) {
        fail(ErrorClass::intern, "the schedules do not match");
      }
      longest = later_of(longest, state.clock);
    }
    return longest;
  }

 private:
  struct RankState {
    const Step* next = nullptr;
    PathCost clock;
    std::deque<const ReceiveStep*> receives;
    bool has_combined_on_arrival = false;
  };

  static PathCost later_of(const PathCost& one, const PathCost& other) {
    return std::ranges::max(one, other, {}, &PathCost::weight);
  }

  bool try_step(Rank rank) {
    RankState& state = ranks_[rank];
    if ((state.next == nullptr || state.next->kind == Step::Kind::wait) && !state.receives.empty()) {
      return try_receive(rank);
    }
    if (state.next == nullptr) {
      return false;
    }
    const Step& step = *std::exchange(state.next, state.next->next);
    if (step.kind == Step::Kind::send) {
      send(rank, static_cast<const SendStep&>(step));
    } else if (step.kind == Step::Kind::receive) {
      state.receives.push_back(static_cast<const ReceiveStep*>(&step));
    } else if (step.kind == Step::Kind::copy) {
      state.clock.add_copy(static_cast<const CopyStep&>(step).from.size());
    } else if (step.kind == Step::Kind::kernel && !std::exchange(state.has_combined_on_arrival, false)) {
      state.clock.add_copy(static_cast<const KernelStep&>(step).count * sizeof(double));
    }
    return true;
  }

  void send(Rank rank, const SendStep& step) {
    const auto destination = static_cast<Rank>(number(step.send.destination.process));
    const Bytes size = step.send.buffer.size();
    const bool is_written = writes_once_ && step.repeats_previous && size > transport::whole_payload_limit &&
                            size <= messaging::eager_limit;
    const Bytes first_chunk = is_written ? 0 : std::min(size, transport::shm::Pool::usual_chunk);
    PathCost& clock = ranks_[rank].clock;
    clock.add_line(caches_[rank] != caches_[destination]);
    clock.add_copy(first_chunk);
    in_flight_[{rank, destination}].push_back(clock);
    clock.add_copy(is_written ? 0 : size - first_chunk);
  }

  /// Takes whichever of the round's messages is there first, once all have been sent.
  bool try_receive(Rank rank) {
    RankState& state = ranks_[rank];
    const auto source_of = [](const ReceiveStep* step) {
      return static_cast<Rank>(number(step->sender.process));
    };
    const auto arrivals_for = [&](const ReceiveStep* step) -> auto& {
      return in_flight_[{source_of(step), rank}];
    };
    if (std::ranges::any_of(state.receives, [&](const auto* step) { return arrivals_for(step).empty(); })) {
      return false;
    }
    const auto first = std::ranges::min_element(
        state.receives, {}, [&](const auto* step) { return arrivals_for(step).front().weight(); });
    const bool is_far = caches_[rank] != caches_[source_of(*first)];
    state.clock = later_of(state.clock, arrivals_for(*first).front());
    state.clock.add_line(is_far);
    state.clock.add_copy((*first)->receive.buffer.size(), is_far);
    state.has_combined_on_arrival = (*first)->receive.consumer != nullptr;
    arrivals_for(*first).pop_front();
    state.receives.erase(first);
    return true;
  }

  std::vector<Rank> caches_;
  bool writes_once_;
  std::vector<RankState> ranks_;
  std::map<std::pair<Rank, Rank>, std::deque<PathCost>> in_flight_;
};

}  // namespace ductile::collective
