// A restored process has its threads, signals and timers, and none of them notices a checkpoint.

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <latch>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "image/cpu/cpu.hpp"
#include "image/raw_calls.hpp"
#include "image/subject.hpp"
#include "image/text_scanner.hpp"
#include "os/processor.hpp"
#include "os/resources.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

using Threads = Subject;
using Signals = Subject;
using Sleeps = Subject;

thread_local int own_number = 0;
std::array<std::atomic<int>, NSIG> times_handled;

void count_signal(int signal) {
  ++times_handled[signal];
}

void await(const std::function<bool()>& condition) {
  while (!condition()) {
    ::usleep(200);
  }
}

/// Starts a thread, and returns once that sleeps in the kernel.
std::jthread start_sleeper(const std::function<void()>& work) {
  const auto id = std::make_shared<std::atomic<pid_t>>(0);
  std::jthread thread([id, work] {
    *id = own_thread_id();
    work();
  });
  await([&] {
    const auto stat = os::read_small_file(fmt::format("/proc/self/task/{}/stat", id->load()));
    return *id != 0 && (!stat || fields_of_stat(*stat).word() == "S");
  });
  return thread;
}

TEST_F(Threads, KeepTheirLocksDataAndRegisters) {
  run([this] {
    std::latch holding(4);
    std::atomic<bool> is_over = false;
    std::list<std::jthread> threads;
    for (int index = 1; index <= 4; ++index) {
      threads.emplace_back([&, index] {
        pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
        pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
        REQUIRE(::pthread_mutex_lock(&mutex) == 0 && ::pthread_rwlock_wrlock(&lock) == 0);
        own_number = index;
        std::fesetround(FE_UPWARD);
        holding.count_down();
        while (!is_over) {
          // So that some are parked inside malloc.
          const std::vector<char> garbage(5000);
        }
        REQUIRE(own_number == index && std::fegetround() == FE_UPWARD &&
                ::pthread_mutex_trylock(&mutex) == 0);
        REQUIRE(::pthread_rwlock_unlock(&lock) == 0 && ::pthread_rwlock_trywrlock(&lock) == 0);
      });
    }
    holding.wait();
    for (int round = 0; round < 3; ++round) {
      save();
      restart();
    }
    is_over = true;
  });
}

#if defined(__x86_64__)
TEST_F(Threads, KeepTheirTilesOfAmx) {
  if (cpu::ask_for_tiles() != 0) {
    GTEST_SKIP() << "this processor has no AMX";
  }
  run([this] {
    std::atomic<int> stage = 0;
    const std::jthread user([&] {
      alignas(64) std::array<std::uint8_t, 64> configuration{1};
      configuration[16] = sizeof(std::uint32_t);
      configuration[48] = 1;
      const std::uint32_t given = 0x1234'5678;
      std::uint32_t found = 0;
      asm volatile("ldtilecfg %0\n tileloadd (%1,%2), %%tmm0" ::"m"(configuration), "r"(&given), "r"(0L)
                   : "memory");
      for (stage = 1; stage == 1;) {
      }
      asm volatile("tilestored %%tmm0, (%0,%1)\n tilerelease" ::"r"(&found), "r"(0L) : "memory");
      REQUIRE(found == given);
    });
    await([&] { return stage == 1; });
    restart();
    stage = 2;
  });
}
#else
TEST_F(Threads, KeepTheirVectorsOfSve) {
  if ((::getauxval(AT_HWCAP) & HWCAP_SVE) == 0) {
    GTEST_SKIP() << "this processor has no SVE";
  }
  run([this] {
    std::atomic<int> stage = 0;
    const std::jthread user([&] {
      std::uint64_t last = 0;
      std::uint64_t count = 0;
      // The last lane lies beyond the 128 bits that the older vector registers share.
      asm volatile(
          ".arch_extension sve\n index z7.d, 1, 1\n mov w9, 1\n stlr w9, [%2]\n"
          "1: ldar w9, [%2]\n cmp w9, 1\n b.eq 1b\n ptrue p0.d\n lastb %0, p0, z7.d\n cntd %1"
          : "=&r"(last), "=&r"(count)
          : "r"(&stage)
          : "x9", "v7", "cc", "memory");
      REQUIRE(last == count);
    });
    await([&] { return stage == 1; });
    restart();
    stage = 2;
  });
}
#endif

TEST_F(Threads, CanStillBeSignalledBoundNamedAndCancelled) {
  run([this] {
    std::signal(SIGUSR1, count_signal);
    std::jthread waiter = start_sleeper([] {
      ::pthread_setname_np(::pthread_self(), "waiter");
      while (true) {
        ::pause();
      }
    });
    REQUIRE(os::enable_fencing_other_threads());
    restart();
    os::fence_other_threads();
    std::array<char, 16> name{};
    REQUIRE(::pthread_getname_np(waiter.native_handle(), name.data(), 16) == 0 &&
            name.data() == std::string("waiter"));
    REQUIRE(::pthread_kill(waiter.native_handle(), SIGUSR1) == 0);
    await([] { return times_handled[SIGUSR1] == 1; });
    for (const int processor : os::allowed_processors()) {
      cpu_set_t one{};
      CPU_SET(processor, &one);
      REQUIRE(::pthread_setaffinity_np(waiter.native_handle(), sizeof one, &one) == 0);
      REQUIRE(::sched_setaffinity(0, sizeof one, &one) == 0 && ::sched_getcpu() == processor);
    }
    REQUIRE(::pthread_cancel(waiter.native_handle()) == 0);
  });
}

TEST_F(Threads, MayComeAndGoWhileAnotherSaves) {
  run([this] {
    std::atomic<bool> is_over = false;
    const std::jthread saver([&] {
      for (int round = 0; round < 5; ++round) {
        save();
        restart();
      }
      is_over = true;
    });
    while (!is_over) {
      std::jthread([] { std::jthread([] {}).join(); }).join();
    }
    pthread_attr_t attributes;
    REQUIRE(own_thread_id() == os::real_pid() && ::pthread_getattr_np(::pthread_self(), &attributes) == 0);
  });
}

TEST_F(Signals, MayAllBeBlockedOrHandled) {
  run([this] {
    sigset_t all;
    ::sigfillset(&all);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
      std::signal(signal, count_signal);
    }
    std::latch restarted(1);
    const std::jthread blocker = start_sleeper([&] {
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
      std::raise(SIGRTMIN);
      restarted.wait();
      REQUIRE(times_handled[SIGRTMIN] == 0);
      ::pthread_sigmask(SIG_UNBLOCK, &all, nullptr);
      REQUIRE(times_handled[SIGRTMIN] == 1);
    });
    restart();
    for (int signal = SIGRTMIN + 1; signal <= SIGRTMAX; ++signal) {
      REQUIRE(std::raise(signal) == 0 && times_handled[signal] == 1);
    }
    restarted.count_down();
  });
}

TEST_F(Signals, OfTheCLibraryStillReachIt) {
  run([this] {
    const std::jthread other(
        [](const std::stop_token& stop) { await([&] { return stop.stop_requested(); }); });
    save();
    REQUIRE(::setgid(::getgid()) == 0);
  });
}

TEST_F(Signals, ComeFromTimersThatWereRunning) {
  run([this] {
    std::signal(SIGALRM, count_signal);
    std::signal(SIGUSR2, count_signal);
    sigevent event{.sigev_signo = SIGUSR2, .sigev_notify = SIGEV_SIGNAL};
    std::array<timer_t, 2> timers{};
    for (timer_t& timer : timers) {
      REQUIRE(::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    }
    ::timer_delete(timers[0]);
    itimerspec setting{{0, 5 * os::millisecond}, {0, 5 * os::millisecond}};
    ::timer_settime(timers[1], 0, &setting, nullptr);
    ::alarm(1000);
    restart();
    const int before = times_handled[SIGUSR2];
    await([&] { return times_handled[SIGUSR2] > before + 2; });
    const unsigned left = ::alarm(0);
    REQUIRE(left > 900 && left <= 1000 && ::timer_delete(timers[1]) == 0);
  });
}

TEST_F(Sleeps, LastTheirFullTimeHoweverManyCheckpointsFallInThem) {
  run([this] {
    constexpr int milliseconds = 400;
    constexpr timespec duration{0, milliseconds * os::millisecond};
    const std::vector<std::function<int()>> sleeps{
        [] { return ::usleep(milliseconds * 1000); },
        [&] { return ::nanosleep(&duration, nullptr); },
        [] { return ::poll(nullptr, 0, milliseconds); },
        [&] { return ::pselect(0, nullptr, nullptr, nullptr, &duration, nullptr); },
        [] {
          timeval time{0, suseconds_t{milliseconds} * 1000};
          return ::select(0, nullptr, nullptr, nullptr, &time);
        },
        [] {
          epoll_event event{};
          return ::epoll_wait(::epoll_create1(0), &event, 1, milliseconds);
        },
        [] {
          const os::Nanoseconds end = os::now() + milliseconds * os::millisecond;
          const timespec time{end / os::second, end % os::second};
          return ::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
        }};
    std::atomic<std::size_t> woken = 0;
    std::list<std::jthread> sleepers;
    for (const auto& sleep : sleeps) {
      sleepers.push_back(start_sleeper([&] {
        const os::Nanoseconds start = os::now();
        REQUIRE(sleep() == 0 && os::now() - start >= milliseconds * os::millisecond);
        ++woken;
      }));
    }
    restart();
    // A sleep that began anew each time would never end.
    while (woken < sleeps.size()) {
      save();
      ::usleep(20'000);
    }
  });
}

TEST_F(Threads, FinishTheTransfersThatTheyAreBlockedIn) {
  run([this] {
    std::array<int, 2> pipe{};
    std::array<int, 2> sockets{};
    REQUIRE(::pipe(pipe.data()) == 0 && ::socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0);
    std::string sent(mebibyte, '\0');
    std::ranges::generate(sent, [letter = 0]() mutable { return static_cast<char>(++letter % 251); });
    const std::jthread writer = start_sleeper([&] {
      const std::array pieces{iovec{sent.data(), 100'000}, iovec{&sent[100'000], sent.size() - 100'000}};
      REQUIRE(::writev(pipe[1], pieces.data(), 2) == mebibyte &&
              ::write(pipe[1], sent.data(), mebibyte) == mebibyte);
    });
    REQUIRE(::send(sockets[0], "ab", 2, 0) == 2);
    const std::jthread receiver = start_sleeper([&] {
      std::string word(4, '\0');
      REQUIRE(::recv(sockets[1], word.data(), 4, MSG_WAITALL) == 4 && word == "abcd");
    });
    std::string received(2 * mebibyte, '\0');
    for (Bytes done = 0, round = 0; done < received.size(); ++round) {
      if (round % 10 == 0) {
        restart();
      } else if (round % 5 == 0) {
        save();
      }
      done += ::read(pipe[0], &received[done], received.size() - done);
    }
    REQUIRE(::send(sockets[0], "cd", 2, 0) == 2 && received == sent + sent);
  });
}

TEST_F(Sleeps, AreStillEndedByTheProgramsOwnSignals) {
  run([this] {
    std::signal(SIGUSR1, count_signal);
    pid_t id = 0;
    const std::jthread sleeper = start_sleeper([&] {
      id = own_thread_id();
      REQUIRE(::sleep(1000) > 900 && times_handled[SIGUSR1] == 1);
    });
    SharedCheckpointState shared_state(os::create_memory_file("state"));
    const auto parked = [&] {
      signal_thread(id, SIGUSR1);
      shared_state.announce(SharedCheckpointState::Stage::over);
    };
    const StagingFile staging;
    capture({path_for_others(staging.file()).c_str()}, shared_state,
            {parked, [] {}, [](const char* /*note*/) {}});
  });
}

}  // namespace
}  // namespace ductile::image
