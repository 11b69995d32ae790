#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Gathers an agent's events into few messages, so that the controller's share of a start, a recovery, a
/// resize or a checkpoint is a few for each host. What all ranks are likely to say waits until all have
/// spoken, or for `longest_wait`. Anything else goes at once, and takes the earlier events with it.
class Combiner {
 public:
  static constexpr os::Nanoseconds longest_wait = 5 * os::millisecond;

  void add(Event event) {
    const auto* said = std::get_if<Said>(&event);
    const auto* exited = std::get_if<Exited>(&event);
    if (const auto* copied = std::get_if<Copied>(&event)) {
      copies_ -= std::min<std::size_t>(copies_, 1);
      is_urgent_ = is_urgent_ || copies_ == 0 || !copied->has_worked;
    } else if (said != nullptr ? is_said_by_all(said->message)
                               : is_one_of<Started, Connected, Disconnected>(event) ||
                                     (exited != nullptr && exited->code == 0)) {
      speakers_.insert(subject_of(event)->process);
    } else {
      is_urgent_ = true;
    }
    events_.push_back(std::move(event));
  }

  /// The agent has been given a Copy. The answers to those that overlap go together.
  void expect_copy() { ++copies_; }
  bool empty() const { return events_.empty(); }
  /// `processes` is how many run on the host.
  bool is_due(std::size_t processes) const {
    return is_urgent_ || (!empty() && speakers_.size() >= processes);
  }

  std::vector<Event> take() {
    speakers_.clear();
    is_urgent_ = false;
    return std::exchange(events_, {});
  }

 private:
  template <class... Kinds, class Variant>
  static bool is_one_of(const Variant& value) {
    return (std::holds_alternative<Kinds>(value) || ...);
  }

  static bool is_said_by_all(const FromRank& message) {
    if (const auto* ask = std::get_if<Ask>(&message)) {
      return ask->party || is_one_of<Finalize, JoinRound, Meet, SaveJob>(ask->question);
    }
    return is_one_of<InUse, EnterRegion, LeaveRegion, Drained, Attached, Stall, Joined, Parted, Suspension>(
        message);
  }

  std::vector<Event> events_;
  std::set<ProcessId> speakers_;
  std::size_t copies_ = 0;
  bool is_urgent_ = false;
};

}  // namespace ductile::control
