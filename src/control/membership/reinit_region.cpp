#include "control/membership/reinit_region.hpp"

namespace ductile::control {

bool ReinitRegion::enter(ProcessId process, Epoch epoch) {
  if (epoch != epoch_ || state_ == State::open || !arrive(process)) {
    return false;
  }
  state_ = State::open;
  last_opened_ = epoch_;
  out_.tell_all(RegionOpened{epoch_}, world_.members);
  return true;
}

void ReinitRegion::leave(ProcessId process, Epoch epoch) {
  if (epoch == epoch_ && state_ == State::open && arrive(process)) {
    state_ = State::outside;
    out_.tell_all(RegionClosed{}, world_.members);
  }
}

void ReinitRegion::roll_back(World world) {
  world_ = std::move(world);
  state_ = State::recovering;
  epoch_ = successor(epoch_);
  waiters_.clear();
}

bool ReinitRegion::arrive(ProcessId process) {
  if (world_.members.contains(process)) {
    waiters_.insert(process);
  }
  if (waiters_.size() < world_.members.size()) {
    return false;
  }
  waiters_.clear();
  return true;
}

void ReinitRegion::load(const saved::Region& saved) {
  world_ = saved.world;
  state_ = saved.is_open ? State::open : State::outside;
  last_opened_ = epoch_ = saved.epoch;
  waiters_ = saved.waiters;
}

}  // namespace ductile::control
