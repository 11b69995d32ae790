#pragma once

#include <set>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Gathers an agent's events into few messages, so that the controller's share of a start, a recovery, a
/// resize or a checkpoint is a few for each host. What all ranks are likely to say waits until all have
/// spoken, or for `longest_wait`. Anything else goes at once, and takes the earlier events with it.
class Combiner {
 public:
  static constexpr os::Nanoseconds longest_wait = 5 * os::millisecond;

  void add(Event event);
  /// The agent has been given a Copy. The answers to those that overlap go together.
  void expect_copy() { ++copies_; }
  bool empty() const { return events_.empty(); }
  /// `processes` is how many run on the host.
  bool is_due(std::size_t processes) const {
    return is_urgent_ || (!empty() && speakers_.size() >= processes);
  }
  std::vector<Event> take();

 private:
  std::vector<Event> events_;
  std::set<ProcessId> speakers_;
  std::size_t copies_ = 0;
  bool is_urgent_ = false;
};

}  // namespace ductile::control
