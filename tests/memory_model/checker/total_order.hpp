#pragma once

#include <bitset>
#include <stdexcept>
#include <vector>

#include "checker/vector_clock.hpp"

namespace ductile::memory_model {

/// What is known of the total order of the sequentially consistent operations and fences, which are its
/// nodes. An execution is allowed while that has no cycle. It need not be the order in which they were run.
class TotalOrder {
 public:
  using Nodes = std::bitset<256>;

  void clear() { nodes_.clear(); }

  /// The fences among these events.
  Nodes fences_in(const VectorClock& past) const {
    return select([&](const Node& node) { return node.is_fence && past.contains(node.event); });
  }

  /// The nodes that strongly happen before an event of `thread` with this past. An operation of another
  /// thread does so only if it is followed by the release that made it known.
  Nodes strongly_before(int thread, const VectorClock& past) const {
    return select([&](const Node& node) {
      const bool is_enough = node.is_fence || node.event.thread == thread;
      return past.contains({node.event.thread, static_cast<std::int16_t>(node.event.number + !is_enough)});
    });
  }

  /// Returns the new node, which comes after `earlier`.
  Nodes add(Event event, bool is_fence, const Nodes& earlier) {
    if (nodes_.size() == earlier.size()) {
      throw std::length_error("the scenario has too many sequentially consistent operations");
    }
    nodes_.push_back({event, is_fence, with_predecessors(earlier)});
    return Nodes().set(nodes_.size() - 1);
  }

  bool can_order(const Nodes& earlier, const Nodes& later) const {
    return later.none() || (with_predecessors(earlier) & later).none();
  }

  void order(const Nodes& earlier, const Nodes& later) {
    if (later.none()) {
      return;
    }
    const Nodes all_earlier = with_predecessors(earlier);
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (later[index] || (nodes_[index].predecessors & later).any()) {
        nodes_[index].predecessors |= all_earlier;
      }
    }
  }

 private:
  struct Node {
    Event event;
    bool is_fence = false;
    /// Includes the indirect predecessors.
    Nodes predecessors;
  };

  template <class Predicate>
  Nodes select(Predicate is_wanted) const {
    Nodes selected;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (is_wanted(nodes_[index])) {
        selected[index] = true;
      }
    }
    return selected;
  }

  Nodes with_predecessors(Nodes nodes) const {
    Nodes predecessors;
    for (std::size_t index = nodes_.size(); index-- > 0;) {
      if (nodes[index] && !predecessors[index]) {
        predecessors |= nodes_[index].predecessors;
      }
    }
    return nodes | predecessors;
  }

  std::vector<Node> nodes_;
};

}  // namespace ductile::memory_model
