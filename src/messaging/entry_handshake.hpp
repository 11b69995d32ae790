#pragma once

// How a thread enters the library with no atomic read-modify-write and no fence, and how another keeps it
// out.
//
// The thread that enters stores what it enters in its own ThreadRecord, and then loads one word to see
// whether it may go on. The thread that wants it out changes that word, calls fence_entering_threads(), and
// waits until the record shows that it has left. So either sees the other's store, and only the second pays.
// A compiler fence keeps the first thread's store and load in order, and membarrier makes that a full fence.
// Leaving is a release store, which the waiting thread acquires. The load on entering acquires in turn.
//
// For an MPI call, that word is CallScope's slow-path word. For an endpoint it is its BiasedLock's owner.

#include <atomic>
#include <mutex>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"

namespace ductile::messaging {

/// What one thread has entered. Only that thread writes it. A record is never freed, so any thread may read
/// it at any time: when its thread ends, it passes to the next new one.
class alignas(cache_line) ThreadRecord : Pinned {
 public:
  static ThreadRecord& of_caller() { return own != nullptr ? *own : claim(); }
  /// Null until the calling thread has used of_caller.
  static ThreadRecord* of_caller_if_any() { return own; }

  /// How many MPI calls the thread is in: more than one in a callback that calls MPI.
  std::atomic<unsigned> call_depth{0};
  /// The BiasedLock that the thread holds by its bias, or null.
  std::atomic<const void*> biased_lock{nullptr};

 private:
  friend class CallExclusion;

  static ThreadRecord& claim();
  static void release(void* record);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local ThreadRecord* own = nullptr;
  /// The head of a list of all records, which only grows.
  static inline constinit std::atomic<ThreadRecord*> newest{nullptr};

  std::atomic<bool> is_claimed_{true};
  ThreadRecord* older_ = nullptr;
};

/// Finds out whether the kernel offers membarrier. Without it every MPI call runs a fence of its own, and no
/// lock is biased. The first thread to enter calls this. A restored process calls it again, with its
/// endpoints locked, since it may be on another kernel.
void probe_membarrier();
bool has_membarrier();

/// After this, each thread that enters either shows in its record or sees what the caller has stored.
void fence_entering_threads();
/// Waits for a thread that is inside. That thread is usually about to leave, but may have lost its processor.
void wait_while(FunctionRef<bool()> is_inside);

/// Work that runs at the start of an MPI call, on the program's thread. If it throws, the call fails.
class CallHook {
 public:
  virtual void on_call() = 0;

 protected:
  ~CallHook() = default;
};

/// The calling thread is in an MPI call while this lives.
class CallScope : Pinned {
 public:
  CallScope() {
    record_.call_depth.store(outer_depth_ + 1, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (slow_path.load(std::memory_order_acquire) != 0) [[unlikely]] {
      enter_slowly();
    }
  }

  ~CallScope() { record_.call_depth.store(outer_depth_, std::memory_order_release); }

  /// How many calls the calling thread is in.
  static unsigned depth() { return ThreadRecord::of_caller().call_depth.load(std::memory_order_relaxed); }
  /// For use after a longjmp has skipped the ends of calls.
  static void set_depth(unsigned depth) {
    ThreadRecord::of_caller().call_depth.store(depth, std::memory_order_release);
  }

  // There is room for one hook of each kind. Any thread may set one, whatever locks it holds.

  /// The hook runs once, in the next call that is not within another.
  static void hook_next_call(CallHook& hook);
  static void hook_every_call(CallHook& hook);
  static void unhook_every_call();

 private:
  friend class CallExclusion;
  friend class ShortPath;
  friend void probe_membarrier();
  friend bool has_membarrier();

  /// The bits of the slow-path word.
  enum Reason : unsigned { must_fence = 1, is_excluded = 2, has_next_call_hook = 4, has_every_call_hook = 8 };

  static void enter_slowly();

  static inline constinit std::atomic<unsigned> slow_path{0};

  ThreadRecord& record_ = ThreadRecord::of_caller();
  const unsigned outer_depth_ = record_.call_depth.load(std::memory_order_relaxed);
};

/// While this lives no other thread is in an MPI call, so a rollback frees nothing that one of them is using.
/// It waits for the threads that are in a call, which must therefore be on their way out.
class CallExclusion : Pinned {
 public:
  CallExclusion();
  ~CallExclusion() { CallScope::slow_path &= ~CallScope::is_excluded; }

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace ductile::messaging
