#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

#include "base/ids.hpp"
#include "base/intrusive_list.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// Knows which threads are in an MPI call, so that a rollback frees nothing that one of them is using. A call
/// pays two stores and a flag for it, by the same handshake as messaging::Gate.
class Callers : Pinned {
  struct alignas(cache_line) Caller : ListLink<> {
    explicit Caller(Callers& of) : callers(of) {}

    Callers& callers;
    /// More than one in a callback that calls MPI.
    std::atomic<unsigned> depth{0};
  };

 public:
  /// The calling thread is in a call while this lives.
  class Call : Pinned {
   public:
    explicit Call(Callers& callers) : caller_(own != nullptr ? *own : callers.enrol()) {
      caller_.depth.store(depth_before_ + 1, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (callers.flags_.load(std::memory_order_acquire) != 0) [[unlikely]] {
        callers.heed_flags();
      }
    }

    ~Call() { caller_.depth.store(depth_before_, std::memory_order_release); }

   private:
    Caller& caller_;
    const unsigned depth_before_ = caller_.depth.load(std::memory_order_relaxed);
  };

  /// While this lives no other thread is in a call. Those that are must be on their way out.
  class Exclusion : Pinned {
   public:
    explicit Exclusion(Callers& callers);
    ~Exclusion() { callers_.flags_ &= ~closed; }

   private:
    Callers& callers_;
    std::lock_guard<std::mutex> lock_;
  };

  /// Work that must run on a thread of the program, and so waits for the next call that is within no other.
  class Errand {
   public:
    virtual void run() = 0;

   protected:
    ~Errand() = default;
  };

  Callers();

  /// There is room for one errand. Any thread may ask.
  void ask_next_caller(Errand& errand) {
    errand_ = &errand;
    flags_ |= has_errand;
  }

  /// While this is set, each call first asks Rollback whether it is to fail at once.
  void set_interrupting(bool is_on) { is_on ? flags_ |= interrupting : flags_ &= ~interrupting; }

  /// How many calls the calling thread is in. It must be in one to ask.
  static unsigned depth() { return own->depth.load(std::memory_order_relaxed); }
  /// After a jump has skipped the ends of calls.
  static void set_depth(unsigned depth) { own->depth.store(depth, std::memory_order_release); }

 private:
  Caller& enrol();
  void heed_flags();
  void run_errand();

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Caller* own = nullptr;

  static constexpr unsigned closed = 1;
  static constexpr unsigned interrupting = 2;
  static constexpr unsigned has_errand = 4;

  std::atomic<unsigned> flags_{0};
  std::atomic<Errand*> errand_{nullptr};
  /// Guards the list. An Exclusion holds it, and those who are kept out sleep on it.
  std::mutex mutex_;
  IntrusiveList<Caller> threads_;
  pthread_key_t leaving_{};
};

inline ProcessWide<Callers> the_callers;

}  // namespace ductile::mpi
