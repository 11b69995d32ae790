// The entry handshake, with its compiler fence on one side and membarrier on the other.

#include "checker/scenario.hpp"
#include "messaging/biased_lock.hpp"
#include "messaging/short_path.hpp"

namespace ductile::memory_model {
namespace {

using messaging::BiasedLock;

struct Entered {
  /// The first thread to enter asks the kernel about membarrier.
  Entered() { messaging::ThreadRecord::of_caller(); }

  int guarded = 0;
};

struct Exclusion : Entered {
  void call_twice() {
    for (int call = 0; call < 2; ++call) {
      const messaging::CallScope scope;
      ++guarded;
    }
  }

  void call_by_short_path() {
    messaging::ThreadRecord::of_caller();
    for (int call = 0; call < 2; ++call) {
      if (!messaging::ShortPath::try_call([this](auto /*path*/) { return ++guarded > 0; })) {
        const messaging::CallScope scope;
        ++guarded;
      }
    }
  }

  void exclude() {
    const messaging::CallExclusion exclusion;
    ++guarded;
  }

  void finish() const { expect(guarded == 3, "an update is lost"); }
};

const bool exclusion =
    add_scenario<Exclusion>("entry.exclusion", {&Exclusion::call_twice, &Exclusion::exclude},
                            {{"entry_handshake.hpp", "atomic_signal_fence"},
                             {"entry_handshake.hpp", "slow_path.load"},
                             {"entry_handshake.hpp", "~CallScope()"},
                             {"entry_handshake.hpp", "~CallExclusion()"},
                             {"entry_handshake.cpp", "call_depth.load"}});

const bool short_path =
    add_scenario<Exclusion>("entry.short_path", {&Exclusion::call_by_short_path, &Exclusion::exclude},
                            {{"short_path.hpp", "atomic_signal_fence"},
                             {"short_path.hpp", "slow_path.load"},
                             {"short_path.hpp", "call_depth.store"}});

const bool exclusion_by_fences = add_scenario<Exclusion>(
    "entry.exclusion_without_membarrier", {&Exclusion::call_twice, &Exclusion::exclude},
    {{"entry_handshake.cpp", "atomic_thread_fence"}}, {.has_membarrier = false});

struct Hook final : Entered, messaging::CallHook {
  void set() {
    guarded = 1;
    messaging::CallScope::hook_next_call(*this);
  }
  void call() { const messaging::CallScope scope; }
  void on_call() override { expect(guarded++ == 1, "the hook runs too early, or twice"); }
};

const bool hook = add_scenario<Hook>("entry.hook", {&Hook::set, &Hook::call, &Hook::call},
                                     {{"entry_handshake.cpp", "slow_path |= has_next_call_hook"}});

/// The first entry earns the bias. A thread that ends leaves its record, and so its bias, to the next.
struct Bias : Entered {
  /// As messaging::Access does.
  void enter() {
    BiasedLock::Hold* hold = lock.try_lock_as_owner();
    hold = hold != nullptr ? hold : &lock.lock();
    ++guarded;
    BiasedLock::unlock(*hold);
  }

  void enter_twice() {
    enter();
    enter();
  }

  void hold_for_long() {
    lock.lock_for_long();
    ++guarded;
    lock.unlock_after_long();
  }

  BiasedLock lock;
};

const bool bias = add_scenario<Bias>("entry.bias", {&Bias::enter_twice, &Bias::enter_twice},
                                     {{"biased_lock.hpp", "atomic_signal_fence"},
                                      {"biased_lock.hpp", "hold.store"},
                                      {"biased_lock.cpp", "biased_lock.load"},
                                      {"biased_lock.cpp", "if (spin_lock_.exchange"},
                                      {"biased_lock.cpp", "while (spin_lock_.exchange"}});

const bool three_threads = add_scenario<Bias>(
    "entry.three_threads", {&Bias::enter, &Bias::enter, &Bias::enter}, {{"biased_lock.hpp", "hold.store"}});

/// A thread that revokes the bias may find the owner's record at the next lock already.
struct TwoLocks : Bias {
  void enter_both() {
    enter_twice();
    next.try_lock_as_owner();
  }

  BiasedLock next;
};

const bool two_locks = add_scenario<TwoLocks>("entry.two_locks", {&TwoLocks::enter_both, &TwoLocks::enter},
                                              {{"biased_lock.hpp", "self.biased_lock.store"}});

const bool long_hold = add_scenario<Bias>("entry.long_hold", {&Bias::enter_twice, &Bias::hold_for_long},
                                          {{"biased_lock.hpp", "atomic_signal_fence"}});

}  // namespace
}  // namespace ductile::memory_model
