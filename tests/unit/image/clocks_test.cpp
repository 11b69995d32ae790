// A restored process's clocks go on from the checkpoint, and its waits have the time that they had left.

#include <sys/resource.h>
#include <sys/times.h>

#include <atomic>
#include <latch>
#include <list>

#include "../../system/programs/timed_waits.hpp"
#include "image/raw_calls.hpp"
#include "image/sleepers.hpp"
#include "image/subject.hpp"

namespace ductile::image {
namespace {

using timed_waits::from_now;
using timed_waits::read_clock;

class Clocks : public Subject {
 protected:
  static constexpr os::Nanoseconds work = 50 * os::millisecond;

  void stay_stopped_for(os::Nanoseconds time) {
    while_stopped = [time] { std::this_thread::sleep_for(std::chrono::nanoseconds(time)); };
  }

  static void compute() {
    for (const auto end = read_clock(CLOCK_THREAD_CPUTIME_ID) + work;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
  }

  static os::Nanoseconds usage_of(int who) {
    rusage usage{};
    REQUIRE(::getrusage(who, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * os::second +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * os::microsecond;
  }

  static std::vector<std::int64_t> read_all() {
    tms used{};
    timespec raw{};
    ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &raw);
    std::vector<std::int64_t> all{::times(&used),
                                  used.tms_utime + used.tms_stime,
                                  ::clock(),
                                  usage_of(RUSAGE_SELF),
                                  usage_of(RUSAGE_THREAD),
                                  usage_of(RUSAGE_CHILDREN),
                                  raw.tv_sec * os::second + raw.tv_nsec};
    for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_COARSE,
                                  CLOCK_BOOTTIME, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID}) {
      all.push_back(read_clock(clock));
    }
    return all;
  }

  static void in_child(const std::function<void()>& check) {
    const pid_t child = ::fork();
    if (child == 0) {
      check();
      ::_exit(0);
    }
    int status = 0;
    REQUIRE(::waitpid(child, &status, 0) == child && status == 0);
  }
};

TEST_F(Clocks, NeverGoBackWhereverTheirReaderIsParked) {
  run([this] {
    in_child(compute);
    std::atomic<bool> is_over = false;
    const auto keep_reading = [&] {
      for (auto before = read_all(); !is_over;) {
        const auto after = read_all();
        REQUIRE(std::ranges::equal(before, after, std::less_equal()));
        before = after;
      }
    };
    const std::array readers{std::jthread(keep_reading), std::jthread(keep_reading)};
    compute();
    for (int round = 0; round < 10; ++round) {
      const auto before = read_all();
      restart();
      REQUIRE(std::ranges::equal(before, read_all(), std::less_equal()));
    }
    is_over = true;
  });
}

TEST_F(Clocks, StandStillWhileStoppedButForTheWallClock) {
  stay_stopped_for(200 * os::millisecond);
  run([this] {
    const auto lag_of = [](clockid_t clock) { return read_clock(CLOCK_REALTIME) - read_clock(clock); };
    for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME}) {
      const os::Nanoseconds before = lag_of(clock);
      restart();
      REQUIRE(lag_of(clock) - before > 100 * os::millisecond);
    }
    const os::Nanoseconds before = os::now();
    const os::Nanoseconds between = read_clock(CLOCK_MONOTONIC);
    REQUIRE(before <= between && between <= os::now());
  });
}

TEST_F(Clocks, OfProcessorTimeKeepTheirIds) {
  run([this] {
    std::latch over(1);
    std::list<std::jthread> threads;
    std::vector<clockid_t> ids(1);
    REQUIRE(::clock_getcpuclockid(::getpid(), ids.data()) == 0);
    for (int round = 0; round < 3; ++round) {
      threads.emplace_back([&] {
        compute();
        over.wait();
      });
      REQUIRE(::pthread_getcpuclockid(threads.back().native_handle(), &ids.emplace_back()) == 0);
      while (read_clock(ids.back()) < work) {
        ::usleep(1000);
      }
      restart();
      for (const clockid_t id : ids) {
        REQUIRE(read_clock(id) >= work && ::clock_getres(id, nullptr) == 0);
      }
      clockid_t again = 0;
      REQUIRE(::pthread_getcpuclockid(threads.back().native_handle(), &again) == 0 && again == ids.back());
    }
    over.count_down();
  });
}

TEST_F(Clocks, OfProcessorTimeStartAfreshInNewThreadsAndChildren) {
  run([this] {
    compute();
    restart();
    std::jthread([] { REQUIRE(read_clock(CLOCK_THREAD_CPUTIME_ID) < work); }).join();
    const os::Nanoseconds before = read_clock(CLOCK_MONOTONIC);
    in_child([&] {
      REQUIRE(read_clock(CLOCK_PROCESS_CPUTIME_ID) < work && read_clock(CLOCK_THREAD_CPUTIME_ID) < work);
      REQUIRE(usage_of(RUSAGE_SELF) < work && before <= read_clock(CLOCK_MONOTONIC));
      REQUIRE(timed_waits::sleep(CLOCK_MONOTONIC, from_now(CLOCK_MONOTONIC, os::millisecond)));
    });
  });
}

TEST_F(Clocks, OfProcessorTimeCanBeSleptOn) {
  run([this] {
    compute();
    const timespec deadline = from_now(CLOCK_PROCESS_CPUTIME_ID, 2 * work);
    const os::Nanoseconds end = deadline.tv_sec * os::second + deadline.tv_nsec;
    std::atomic<bool> has_woken = false;
    const std::jthread sleeper([&] {
      REQUIRE(timed_waits::sleep(CLOCK_PROCESS_CPUTIME_ID, deadline));
      REQUIRE(read_clock(CLOCK_PROCESS_CPUTIME_ID) >= end);
      has_woken = true;
    });
    // A sleep for the kernel's own count would never end.
    while (!has_woken) {
      restart();
      compute();
    }
  });
}

TEST_F(Clocks, GiveEveryWaitTheTimeThatItHadLeft) {
  constexpr os::Nanoseconds duration = 400 * os::millisecond;
  stay_stopped_for(duration);
  run([this] {
    const auto waits = timed_waits::all();
    std::list<std::jthread> threads;
    for (const timed_waits::Wait& wait : waits) {
      threads.emplace_back([&] {
        const clockid_t measure = wait.clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : wait.clock;
        const os::Nanoseconds start = read_clock(measure);
        const bool has_timed_out = wait.times_out(wait.clock, from_now(wait.clock, duration));
        require(has_timed_out && read_clock(measure) - start >= duration - os::millisecond, wait.name,
                wait.clock);
      });
    }
    await_sleep_of_other_threads();
    restart();
    await_sleep_of_other_threads();
    save();
  });
}

TEST_F(Clocks, PutOffAWaitForTheWallClockThatIsTakenUpAgain) {
  constexpr os::Nanoseconds duration = 300 * os::millisecond;
  stay_stopped_for(duration);
  run([this] {
    sem_t semaphore;
    ::sem_init(&semaphore, 0, 0);
    const std::jthread waiter([&] {
      const os::Nanoseconds start = os::now();
      const timespec deadline = from_now(CLOCK_REALTIME, duration);
      while (::sem_timedwait(&semaphore, &deadline) == 0) {
      }
      REQUIRE(errno == ETIMEDOUT && os::now() - start >= duration - os::millisecond);
    });
    await_sleep_of_other_threads();
    restart();
    ::sem_post(&semaphore);
  });
}

TEST_F(Clocks, DriveTimersThatStartThreadsAndLeaveNoThreadBehind) {
  run([this] {
    const auto expire = [] {
      REQUIRE(timed_waits::timer_thread(CLOCK_MONOTONIC, from_now(CLOCK_MONOTONIC, 1)));
    };
    const auto count_threads = [] {
      return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
    };
    expire();
    restart();
    for (int round = 0; round < 10; ++round) {
      expire();
    }
    // The C library's helper stays.
    while (count_threads() > 2) {
      ::usleep(1000);
    }
  });
}

TEST_F(Clocks, KeepTheValuesOfTimersWhoseSignalsArePending) {
  run([this] {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGRTMIN);
    ::sigaddset(&signals, SIGRTMIN + 1);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const auto expire = [](int signal, int notice, int value) {
      sigevent event{.sigev_value = {.sival_int = value}, .sigev_signo = signal, .sigev_notify = notice};
      event._sigev_un._tid = own_thread_id();
      timer_t timer{};
      itimerspec setting{.it_value = {0, 1}};
      REQUIRE(::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
      REQUIRE(::timer_settime(timer, 0, &setting, nullptr) == 0 && ::usleep(2000) == 0);
    };
    std::latch expired(1);
    std::latch restarted(1);
    const std::jthread taker([&] {
      expire(SIGRTMIN, SIGEV_THREAD_ID, 1);
      expire(SIGRTMIN, SIGEV_THREAD_ID, 2);
      expire(SIGRTMIN + 1, SIGEV_SIGNAL, 3);
      expired.count_down();
      restarted.wait();
      siginfo_t taken{};
      for (int value = 1; value <= 3; ++value) {
        REQUIRE(::sigwaitinfo(&signals, &taken) > 0 && taken.si_code == SI_TIMER && taken.si_int == value);
      }
      const timespec no_time{};
      REQUIRE(::sigtimedwait(&signals, &taken, &no_time) == -1);
    });
    expired.wait();
    save();
    restart();
    restart();
    restarted.count_down();
  });
}

TEST_F(Clocks, LeaveMalformedAndEndlessDeadlinesAsTheyAre) {
  run([this] {
    restart();
    const timespec malformed{1, os::second};
    REQUIRE(::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &malformed, nullptr) == EINVAL);
    REQUIRE(timed_waits::futex(CLOCK_MONOTONIC, {0, 0}) &&
            timed_waits::timer_descriptor(CLOCK_MONOTONIC, {0, 1}));
    const itimerspec setting{.it_value = {1, 0}};
    REQUIRE(::timerfd_settime(999, TFD_TIMER_ABSTIME, &setting, nullptr) == -1 && errno == EBADF);
    std::jthread endless([] {
      timed_waits::sleep(CLOCK_MONOTONIC, {std::numeric_limits<time_t>::max(), 0});
    });
    await_sleep_of_other_threads();
    restart();
    await_sleep_of_other_threads();
    REQUIRE(::pthread_cancel(endless.native_handle()) == 0);
    void* result = nullptr;
    REQUIRE(::pthread_join(endless.native_handle(), &result) == 0 && result == PTHREAD_CANCELED);
    ::_exit(0);
  });
}

}  // namespace
}  // namespace ductile::image
