#include "messaging/entry_handshake.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/current_call.hpp"
#include "os/processor.hpp"

namespace ductile::messaging {
namespace {

/// A CallExclusion holds it, and the threads that are kept out sleep on it.
constinit std::mutex exclusion_mutex;
constinit std::atomic<CallHook*> next_call_hook{nullptr};
constinit std::atomic<CallHook*> every_call_hook{nullptr};

void run_hook(CallHook& hook) {
  const char* call = current_call;
  const unsigned depth = CallScope::depth();
  try {
    hook.on_call();
  } catch (...) {
    // The CallScope's constructor fails, so its destructor will not run.
    CallScope::set_depth(depth - 1);
    throw;
  }
  current_call = call;
}

}  // namespace

ThreadRecord& ThreadRecord::claim() {
  static const pthread_key_t thread_exit = [] {
    probe_membarrier();
    pthread_key_t key{};
    ::pthread_key_create(&key, release);
    return key;
  }();
  ThreadRecord* record = newest;
  while (record != nullptr && (record->is_claimed_ || record->is_claimed_.exchange(true))) {
    record = record->older_;
  }
  if (record == nullptr) {
    record = new ThreadRecord;
    record->older_ = newest;
    while (!newest.compare_exchange_weak(record->older_, record)) {
    }
  }
  ::pthread_setspecific(thread_exit, record);
  own = record;
  return *record;
}

void ThreadRecord::release(void* /*record*/) {
  ThreadRecord& record = *std::exchange(own, nullptr);
  // A thread may end inside a call.
  record.call_depth = 0;
  record.is_claimed_ = false;
}

void probe_membarrier() {
  if (os::enable_fencing_other_threads()) {
    CallScope::slow_path &= ~CallScope::must_fence;
  } else {
    CallScope::slow_path |= CallScope::must_fence;
  }
}

bool has_membarrier() {
  return (CallScope::slow_path & CallScope::must_fence) == 0;
}

void fence_entering_threads() {
  if (has_membarrier()) {
    os::fence_other_threads();
  } else {
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
}

void wait_while(FunctionRef<bool()> is_inside) {
  constexpr int spins = 100;
  constexpr int yields = 1000;
  for (int attempt = 0; is_inside(); attempt = std::min(attempt + 1, spins + yields)) {
    if (attempt < spins) {
      os::relax();
    } else if (attempt < spins + yields) {
      os::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

void CallScope::hook_next_call(CallHook& hook) {
  next_call_hook = &hook;
  slow_path |= has_next_call_hook;
}

void CallScope::hook_every_call(CallHook& hook) {
  every_call_hook = &hook;
  slow_path |= has_every_call_hook;
}

void CallScope::unhook_every_call() {
  slow_path &= ~has_every_call_hook;
}

void CallScope::enter_slowly() {
  // Without membarrier, only this orders the store of the depth before the loads below.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  // A call within another goes on: the exclusion is waiting for the outer call, or is that call's own.
  const bool is_outermost = depth() == 1;
  while (is_outermost && (slow_path & is_excluded) != 0) {
    set_depth(0);
    const std::lock_guard wait_for_the_end(exclusion_mutex);
    set_depth(1);
  }
  if (is_outermost && (slow_path & has_next_call_hook) != 0 &&
      (slow_path.fetch_and(~has_next_call_hook) & has_next_call_hook) != 0) {
    run_hook(*next_call_hook);
  }
  if ((slow_path & has_every_call_hook) != 0) {
    run_hook(*every_call_hook);
  }
}

CallExclusion::CallExclusion() : lock_(exclusion_mutex) {
  const ThreadRecord& own = ThreadRecord::of_caller();
  CallScope::slow_path |= CallScope::is_excluded;
  fence_entering_threads();
  for (const ThreadRecord* record = ThreadRecord::newest; record != nullptr; record = record->older_) {
    wait_while([&] { return record != &own && record->call_depth.load(std::memory_order_acquire) != 0; });
  }
}

}  // namespace ductile::messaging
