#include "messaging/entry_handshake.hpp"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <stdexcept>
#include <thread>
#include <vector>

#include "messaging/biased_lock.hpp"
#include "os/processor.hpp"

namespace ductile::messaging {
namespace {

BiasedLock::Hold& enter(BiasedLock& lock) {
  BiasedLock::Hold* hold = lock.try_lock_as_owner();
  return hold != nullptr ? *hold : lock.lock();
}

void expect_one_thread_inside_at_a_time() {
  constexpr int threads = 3;
  constexpr int entries = 3000;
  for (int round = 0; round < 100; ++round) {
    BiasedLock lock;
    int count = 0;
    std::vector<std::thread> visitors(threads);
    for (std::thread& visitor : visitors) {
      visitor = std::thread([&] {
        for (int entry = 0; entry < entries; ++entry) {
          BiasedLock::Hold& hold = enter(lock);
          const int seen = count;
          entry % 500 == 0 ? os::yield() : os::relax();
          count = seen + 1;
          BiasedLock::unlock(hold);
        }
      });
    }
    lock.lock_for_long();
    const int seen = count;
    os::yield();
    EXPECT_EQ(count, seen);
    lock.unlock_after_long();
    for (std::thread& visitor : visitors) {
      visitor.join();
    }
    ASSERT_EQ(count, threads * entries);
  }
}

void linger() {
  for (int pause = 0; pause < 30; ++pause) {
    os::relax();
  }
}

/// Without a fence, a call and an exclusion overlap while the store that announces the call waits in its
/// core's store buffer. So the caller first stores to lines that are in no cache, which holds that store up.
void expect_no_call_during_an_exclusion() {
  std::atomic<unsigned> exclusions{0};
  std::atomic<bool> is_over{false};
  std::thread excluder([&] {
    while (!is_over) {
      linger();
      const CallExclusion exclusion;
      ++exclusions;
    }
  });
  constexpr Bytes stride = 16 * mebibyte;
  constexpr Bytes size = 4 * stride;
  std::vector<char> memory(size);
  volatile char* cold = memory.data();
  int overlaps = 0;
  for (Bytes call = 0; call < 100000; ++call) {
    for (Bytes offset = call * 65 * cache_line % stride; offset < size; offset += stride) {
      cold[offset] = 1;
    }
    const CallScope scope;
    const unsigned before = exclusions;
    linger();
    overlaps += exclusions != before ? 1 : 0;
  }
  is_over = true;
  excluder.join();
  EXPECT_EQ(overlaps, 0);
}

/// For this thread and those that it starts.
bool refuse_membarrier() {
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

struct Hook final : CallHook {
  void on_call() override {
    ++calls;
    if (throws) {
      throw std::runtime_error("the hook fails");
    }
  }

  int calls = 0;
  bool throws = false;
};

TEST(BiasedLock, TheThreadThatKeepsEnteringTakesNoSpinLock) {
  BiasedLock lock;
  BiasedLock::unlock(enter(lock));
  EXPECT_TRUE(lock.is_biased_to_caller());
  std::thread([&] { BiasedLock::unlock(enter(lock)); }).join();
  EXPECT_FALSE(lock.is_biased_to_caller());
  for (int entry = 0; entry < 100; ++entry) {
    BiasedLock::unlock(enter(lock));
  }
  BiasedLock::Hold& hold = enter(lock);
  EXPECT_FALSE(lock.is_busy());
  lock.forbid_bias(true);
  BiasedLock::unlock(hold);
  EXPECT_EQ(lock.try_lock_as_owner(), nullptr);
}

TEST(BiasedLock, OneThreadIsInsideAtATimeWhileTheBiasChangesHands) {
  expect_one_thread_inside_at_a_time();
}

TEST(EntryHandshake, NoCallOverlapsAnExclusion) {
  expect_no_call_during_an_exclusion();
}

TEST(EntryHandshake, HoldsWhereMembarrierIsRefused) {
  std::thread([] {
    ASSERT_TRUE(refuse_membarrier());
    probe_membarrier();
    ASSERT_FALSE(has_membarrier());
    BiasedLock lock;
    BiasedLock::unlock(enter(lock));
    EXPECT_FALSE(lock.is_biased_to_caller());
    expect_no_call_during_an_exclusion();
    expect_one_thread_inside_at_a_time();
  }).join();
  probe_membarrier();
}

TEST(EntryHandshake, TheHookForTheNextCallRunsOnceAndNotWithinAnotherCall) {
  Hook hook;
  {
    const CallScope outer;
    CallScope::hook_next_call(hook);
    const CallScope inner;
    EXPECT_EQ(hook.calls, 0);
  }
  for (int call = 0; call < 2; ++call) {
    const CallScope scope;
    EXPECT_EQ(hook.calls, 1);
  }
}

TEST(EntryHandshake, AHookThatThrowsLeavesTheThreadOutsideTheCall) {
  Hook hook;
  hook.throws = true;
  const CallScope outer;
  CallScope::hook_every_call(hook);
  EXPECT_THROW(CallScope{}, std::runtime_error);
  EXPECT_THROW(CallScope{}, std::runtime_error);
  CallScope::unhook_every_call();
  EXPECT_NO_THROW(CallScope{});
  EXPECT_EQ(CallScope::depth(), 1);
}

}  // namespace
}  // namespace ductile::messaging
