#pragma once

#include <cstdint>
#include <set>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// The Reinit region: a barrier at its entry, another at its exit, its world, and the job's epoch.
class Region {
 public:
  explicit Region(ProcessSet founders = {}) : world_{SetId{}, std::move(founders)} {}

  Epoch epoch() const { return epoch_; }
  /// Who must come to the barriers.
  const World& world() const { return world_; }
  /// Whether a failure now leads to a recovery.
  bool protects() const { return state_ != State::outside; }
  bool recovering() const { return state_ == State::recovering; }
  /// Whether some rank can go on only when all have come to where it stands.
  bool has_waiters() const { return !waiters_.empty(); }
  bool is_open() const { return state_ == State::open; }
  /// Whether this incarnation is a replacement that has never been let in, and so cannot roll back.
  bool has_never_entered(Incarnation who) const { return who.started_in > last_opened_; }

  /// It returns whether the region has opened by that.
  bool enter(ProcessId process, Epoch epoch, Actions& actions);
  void leave(ProcessId process, Epoch epoch, Actions& actions);
  /// The process is dying. A barrier that it had reached must not let the others through without it.
  void withdraw(ProcessId process) { waiters_.erase(process); }
  /// Starts a new epoch, in which all of that world have to enter.
  void roll_back(World world);

  void fields(auto& visit) { visit(world_, state_, epoch_, last_opened_, waiters_); }

 private:
  enum class State : std::uint8_t { outside, open, recovering };

  /// True for the last to arrive.
  bool arrive(ProcessId process);

  World world_;
  State state_ = State::outside;
  Epoch epoch_{};
  Epoch last_opened_{};
  std::set<ProcessId> waiters_;
};

}  // namespace ductile::control
