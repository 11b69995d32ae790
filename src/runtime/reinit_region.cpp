#include "runtime/reinit_region.hpp"

#include "messaging/wait.hpp"
#include "runtime/process.hpp"

namespace ductile::runtime {

ReinitRegion::ReinitRegion(Process& process)
    : process_(process),
      epoch_(process.welcome().epoch),
      newest_epoch_(process.welcome().epoch),
      world_(process.welcome().world) {}

void ReinitRegion::set_driver(Driver& driver) {
  driver_ = &driver;
  awaited_thread_ = std::this_thread::get_id();
}

bool ReinitRegion::enter() {
  stands_at_entry_ = true;
  const bool is_open =
      ask_and_wait(control::EnterRegion{epoch_}, [this] { return opened_before_.load() > epoch_.load(); });
  stands_at_entry_ = false;
  return is_open;
}

bool ReinitRegion::leave() {
  return ask_and_wait(control::LeaveRegion{epoch_}, [this] { return is_closed_.load(); });
}

void ReinitRegion::declare_fault() {
  ask_and_wait(control::Fault{epoch_}, [] { return false; });
}

bool ReinitRegion::ask_and_wait(const control::FromRank& request, FunctionRef<bool()> is_granted) {
  process_.agent().send(request);
  try {
    messaging::wait_until(process_.endpoints().main(), is_granted);
  } catch (const Error&) {
    if (!has_failure()) {
      throw;
    }
  }
  return is_granted();
}

void ReinitRegion::resume() {
  LockedEndpoints locked(process_.endpoints());
  epoch_ = newest_epoch_.load();
  world_ = newest_world_;
  locked.forget_all_but(world_.members);
  locked.revive();
}

void ReinitRegion::on_opened(Epoch epoch) {
  opened_before_ = successor(epoch);
  process_.endpoints().main().wake();
}

void ReinitRegion::on_closed() {
  is_closed_ = true;
  process_.endpoints().main().wake();
}

void ReinitRegion::on_failure(LockedEndpoints& locked, const control::RollBack& order) {
  locked.fail(
      {ErrorClass::proc_failed,
       "a process has failed; call MPIX_Test_failure or return from the resilient function to recover"});
  newest_world_ = order.world;
  // Only now, when the endpoints have let go of every operation, may the program begin to free them.
  newest_epoch_ = order.epoch;
}

void ReinitRegion::request_rollback() const {
  if (Driver* driver = driver_.load()) {
    driver->request_rollback();
  }
}

}  // namespace ductile::runtime
