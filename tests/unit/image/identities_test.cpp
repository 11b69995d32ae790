// What depends on the id of a thread or of the process works after a restart.

#include <pthread.h>
#include <sys/mman.h>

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
                         int sharing = PTHREAD_PROCESS_PRIVATE, int type = PTHREAD_MUTEX_NORMAL) {
    pthread_mutexattr_t attributes;
    ::pthread_mutexattr_init(&attributes);
    ::pthread_mutexattr_setprotocol(&attributes, protocol);
    ::pthread_mutexattr_setrobust(&attributes, robustness);
    ::pthread_mutexattr_settype(&attributes, type);
    ::pthread_mutexattr_setpshared(&attributes, sharing);
    REQUIRE(::pthread_mutex_init(mutex, &attributes) == 0);
  }

  static int lock_soon(pthread_mutex_t* mutex) {
    const timespec deadline{::time(nullptr) + 20, 0};
    return ::pthread_mutex_timedlock(mutex, &deadline);
  }
};

TEST_F(Identities, PriorityInheritanceMutexesPassToTheirWaiters) {
  run([this] {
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

TEST_F(Identities, EveryKindOfMutexStaysItsOwners) {
  for (const int type : {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK}) {
    for (const int protocol : {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT}) {
      for (const int robustness : {PTHREAD_MUTEX_STALLED, PTHREAD_MUTEX_ROBUST}) {
        SCOPED_TRACE(fmt::format("type {}, protocol {}, robustness {}", type, protocol, robustness));
        run([&] {
          auto* mutex = static_cast<pthread_mutex_t*>(
              ::mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
          initialize(mutex, protocol, robustness, PTHREAD_PROCESS_SHARED, type);
          REQUIRE(::pthread_mutex_lock(mutex) == 0);
          const std::jthread waiter([&] {
            REQUIRE(::pthread_mutex_lock(mutex) == 0);
            REQUIRE(::pthread_mutex_unlock(mutex) == 0);
          });
          await_sleep_of_other_threads();
          restart();
          if (type == PTHREAD_MUTEX_RECURSIVE) {
            REQUIRE(::pthread_mutex_lock(mutex) == 0 && ::pthread_mutex_unlock(mutex) == 0);
          } else if (type == PTHREAD_MUTEX_ERRORCHECK) {
            REQUIRE(::pthread_mutex_lock(mutex) == EDEADLK);
          }
          restart();
          REQUIRE(::pthread_mutex_unlock(mutex) == 0);
        });
      }
    }
  }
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
