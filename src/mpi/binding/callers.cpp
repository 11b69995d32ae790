#include "mpi/binding/callers.hpp"

#include <utility>

#include "base/current_call.hpp"
#include "mpi/binding/rollback.hpp"
#include "os/processor.hpp"

namespace ductile::mpi {

Callers::Callers() {
  ::pthread_key_create(&leaving_, [](void* /*caller*/) {
    Caller* caller = std::exchange(own, nullptr);
    // A thread may end inside a call.
    caller->depth = 0;
    const std::lock_guard lock(caller->callers.mutex_);
    caller->unlink();
    delete caller;
  });
}

Callers::Caller& Callers::enrol() {
  own = new Caller(*this);
  ::pthread_setspecific(leaving_, own);
  const std::lock_guard lock(mutex_);
  threads_.push_back(*own);
  return *own;
}

void Callers::heed_flags() {
  // A call within another goes on: the outer one is being waited for, or is the one that excludes the rest.
  while (depth() == 1 && (flags_ & closed) != 0) {
    set_depth(0);
    const std::lock_guard wait_for_the_end(mutex_);
    set_depth(1);
  }
  if (depth() == 1 && (flags_.fetch_and(~has_errand) & has_errand) != 0) {
    run_errand();
  }
  if ((flags_ & interrupting) != 0 && the_rollback->interrupts_call()) {
    set_depth(depth() - 1);
    fail(ErrorClass::proc_failed, "a process has failed");
  }
}

void Callers::run_errand() {
  const char* call = current_call;
  try {
    errand_.load()->run();
  } catch (...) {
    // The Call was never made, and so will not end.
    set_depth(0);
    throw;
  }
  current_call = call;
}

Callers::Exclusion::Exclusion(Callers& callers) : callers_(callers), lock_(callers.mutex_) {
  callers.flags_ |= closed;
  if (os::enable_fencing_other_threads()) {
    os::fence_other_threads();
  }
  for (const Caller& caller : callers.threads_) {
    while (&caller != own && caller.depth.load(std::memory_order_acquire) != 0) {
      os::yield();
    }
  }
}

}  // namespace ductile::mpi
