// What depends on the id of a thread or of the process works after a restart, or prevents the checkpoint.

#include <linux/capability.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "image/sleepers.hpp"
#include "image/subject.hpp"

namespace ductile::image {
namespace {

class Identities : public Subject {
 protected:
  static void initialize(pthread_mutex_t* mutex, int protocol, int robustness,
                         int sharing = PTHREAD_PROCESS_PRIVATE) {
    pthread_mutexattr_t attributes;
    ::pthread_mutexattr_init(&attributes);
    ::pthread_mutexattr_setprotocol(&attributes, protocol);
    ::pthread_mutexattr_setrobust(&attributes, robustness);
    ::pthread_mutexattr_setpshared(&attributes, sharing);
    REQUIRE(::pthread_mutex_init(mutex, &attributes) == 0);
  }

  static int lock_soon(pthread_mutex_t* mutex) {
    const timespec deadline{::time(nullptr) + 20, 0};
    return ::pthread_mutex_timedlock(mutex, &deadline);
  }

  static void give_up_real_time() {
    const rlimit none{};
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> capabilities{};
    REQUIRE(::setrlimit(RLIMIT_RTPRIO, &none) == 0 && ::syscall(SYS_capget, &header, &capabilities) == 0);
    capabilities[0].effective &= ~(1U << CAP_SYS_NICE);
    REQUIRE(::syscall(SYS_capset, &header, &capabilities) == 0);
  }
};

TEST_F(Identities, PriorityInheritanceMutexesPassToTheirWaiters) {
  run([this] {
    give_up_real_time();
    pthread_mutex_t mutex;
    initialize(&mutex, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    std::latch restarted(1);
    const std::jthread owner([&] {
      REQUIRE(::pthread_mutex_lock(&mutex) == 0);
      restarted.wait();
      REQUIRE(::pthread_mutex_unlock(&mutex) == 0);
    });
    await_sleep_of_other_threads();
    const std::jthread waiter(
        [&] { REQUIRE(lock_soon(&mutex) == 0 && ::pthread_mutex_unlock(&mutex) == 0); });
    await_sleep_of_other_threads();
    restart();
    await_sleep_of_other_threads();
    restarted.count_down();
  });
}

TEST_F(Identities, PriorityInheritanceThatCouldMatterIsRefused) {
  if (::geteuid() != 0) {
    GTEST_SKIP() << "it takes the right to real-time priorities";
  }
  run([this] {
    pthread_mutex_t mutex;
    initialize(&mutex, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    expect_refusal("it has a priority-inheritance mutex");
    ::pthread_mutex_destroy(&mutex);
    save();
  });
}

TEST_F(Identities, RobustMutexesReportTheDeathOfARestoredThread) {
  run([this] {
    std::array<pthread_mutex_t, 2> mutexes{};
    for (pthread_mutex_t& mutex : mutexes) {
      initialize(&mutex, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
    }
    std::latch restarted(1);
    std::jthread owner([&] {
      REQUIRE(::pthread_mutex_lock(&mutexes[0]) == 0);
      restarted.wait();
      REQUIRE(::pthread_mutex_lock(&mutexes[1]) == 0);
    });
    await_sleep_of_other_threads();
    const std::jthread waiter([&] { REQUIRE(lock_soon(&mutexes[0]) == EOWNERDEAD); });
    restart();
    restart();
    restarted.count_down();
    owner.join();
    REQUIRE(lock_soon(&mutexes[1]) == EOWNERDEAD);
  });
}

TEST_F(Identities, SharedRobustMutexesAreRefusedWhileTheyAreMapped) {
  run([this] {
    void* memory = ::mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    initialize(static_cast<pthread_mutex_t*>(memory), PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST,
               PTHREAD_PROCESS_SHARED);
    expect_refusal("it has a robust mutex that is shared between processes");
    ::munmap(memory, page);
    save();
  });
}

TEST_F(Identities, NewUserAndGroupIdsReachRestoredThreads) {
  run([this] {
    const bool may_change = ::geteuid() == 0;
    const uid_t user = may_change ? 65534 : ::getuid();
    const gid_t group = may_change ? 65534 : ::getgid();
    std::latch changed(1);
    const auto check = [&] {
      changed.wait();
      REQUIRE(::geteuid() == user && ::getgid() == group);
    };
    const std::jthread restored(check);
    restart();
    const std::jthread later(check);
    REQUIRE(::setgid(group) == 0 && ::seteuid(user) == 0 && ::seteuid(::getuid()) == 0 &&
            ::setuid(user) == 0);
    REQUIRE(::setuid(0) == -1 && errno == EPERM);
    changed.count_down();
  });
}

TEST_F(Identities, AKeptPidStillSignalsTheProcess) {
  run([this] {
    static std::atomic<int> handled = 0;
    std::signal(SIGUSR1, [](int /*signal*/) { ++handled; });
    const pid_t first = ::getpid();
    restart();
    const pid_t second = ::getpid();
    restart();
    REQUIRE(::kill(first, SIGUSR1) == 0 && ::sigqueue(second, SIGUSR1, {}) == 0 && handled == 2);
  });
}

}  // namespace
}  // namespace ductile::image
