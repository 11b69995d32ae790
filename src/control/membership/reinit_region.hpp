#pragma once

#include <cstdint>
#include <set>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The region of MPIX_Reinit: a barrier at its entry, another at its exit, its world, and the job's epoch.
/// recovery/rollbacks.hpp decides when it rolls back.
class ReinitRegion {
 public:
  ReinitRegion(Outbox& out, ProcessSet founders) : out_(out), world_{SetId{}, std::move(founders)} {}

  Epoch epoch() const { return epoch_; }
  /// The processes that must come to the barriers.
  const World& world() const { return world_; }
  /// Whether a failure now leads to a recovery.
  bool protects() const { return state_ != State::outside; }
  bool recovering() const { return state_ == State::recovering; }
  bool is_open() const { return state_ == State::open; }
  /// Whether any rank waits at one of the barriers.
  bool has_waiters() const { return !waiters_.empty(); }
  /// Whether this incarnation is a replacement that has never been let in, and so cannot roll back.
  bool has_never_entered(Incarnation who) const { return who.started_in > last_opened_; }

  /// Returns whether this process was the last to come, so that the region has opened.
  bool enter(ProcessId process, Epoch epoch) {
    if (epoch != epoch_ || state_ == State::open || !arrive(process)) {
      return false;
    }
    state_ = State::open;
    last_opened_ = epoch_;
    out_.tell_all(RegionOpened{epoch_}, world_.members);
    return true;
  }

  void leave(ProcessId process, Epoch epoch) {
    if (epoch == epoch_ && state_ == State::open && arrive(process)) {
      state_ = State::outside;
      out_.tell_all(RegionClosed{}, world_.members);
    }
  }

  /// The process is dying. A barrier that it had reached must not let the others through without it.
  void withdraw(ProcessId process) { waiters_.erase(process); }

  /// Starts a new epoch, in which all of that world have to enter.
  void roll_back(World world) {
    world_ = std::move(world);
    state_ = State::recovering;
    epoch_ = successor(epoch_);
    waiters_.clear();
  }

  saved::Region save() const { return {world_, is_open(), epoch_, waiters_}; }

  void load(const saved::Region& saved) {
    world_ = saved.world;
    state_ = saved.is_open ? State::open : State::outside;
    last_opened_ = epoch_ = saved.epoch;
    waiters_ = saved.waiters;
  }

 private:
  enum class State : std::uint8_t { outside, open, recovering };

  /// True for the last to arrive.
  bool arrive(ProcessId process) {
    if (world_.members.contains(process)) {
      waiters_.insert(process);
    }
    if (waiters_.size() < world_.members.size()) {
      return false;
    }
    waiters_.clear();
    return true;
  }

  Outbox& out_;
  World world_;
  State state_ = State::outside;
  Epoch epoch_{};
  Epoch last_opened_{};
  std::set<ProcessId> waiters_;
};

}  // namespace ductile::control
