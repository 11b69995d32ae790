#include "image/hooks/mutexes.hpp"

#include <linux/capability.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <optional>

#include "image/raw_calls.hpp"

namespace ductile::image {
namespace {

/// A mutex that prevents checkpoints until it is destroyed or unmapped. Another process may be the one to
/// destroy it.
struct UnrestorableMutex {
  std::atomic<pthread_mutex_t*> mutex;
  /// The C library changes this field of the mutex when it destroys it.
  int kind;
  const char* description;
};

constinit struct {
  std::optional<pthread_key_t> exit_key;
  std::atomic<bool> has_had_obstacles;
  std::array<UnrestorableMutex, 256> obstacles;
  /// Describes a mutex for which the array had no room. It prevents checkpoints for the rest of the process's
  /// life.
  std::atomic<const char*> unlisted_obstacle;
} mutexes{};

bool may_have_real_time_threads() {
  rlimit limit{};
  ::getrlimit(RLIMIT_RTPRIO, &limit);
  sched_param own{};
  ::sched_getparam(0, &own);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> capabilities{};
  ::syscall(SYS_capget, &header, capabilities.data());
  return limit.rlim_max > 0 || own.sched_priority > 0 || (capabilities[0].effective >> CAP_SYS_NICE & 1) != 0;
}

void forget_obstacle(pthread_mutex_t* mutex) {
  if (mutexes.has_had_obstacles) {
    for (UnrestorableMutex& obstacle : mutexes.obstacles) {
      if (obstacle.mutex == mutex) {
        obstacle.mutex = nullptr;
      }
    }
  }
}

void note_obstacle(pthread_mutex_t* mutex, const char* description) {
  forget_obstacle(mutex);
  mutexes.has_had_obstacles = true;
  for (UnrestorableMutex& obstacle : mutexes.obstacles) {
    if (pthread_mutex_t* none = nullptr; obstacle.mutex.compare_exchange_strong(none, mutex)) {
      obstacle.description = description;
      obstacle.kind = mutex->__data.__kind;
      return;
    }
  }
  mutexes.unlisted_obstacle = description;
}

int initialize_mutex(pthread_mutex_t* mutex, const pthread_mutexattr_t* wanted) {
  if (wanted == nullptr) {
    return original<initialize_mutex>(mutex, nullptr);
  }
  pthread_mutexattr_t attributes = *wanted;
  int protocol = 0;
  int robustness = 0;
  int sharing = 0;
  ::pthread_mutexattr_getprotocol(wanted, &protocol);
  ::pthread_mutexattr_getrobust(wanted, &robustness);
  ::pthread_mutexattr_getpshared(wanted, &sharing);
  const char* obstacle = nullptr;
  if (protocol == PTHREAD_PRIO_INHERIT && may_have_real_time_threads()) {
    obstacle = "a priority-inheritance mutex and the right to real-time priorities";
  } else if (protocol == PTHREAD_PRIO_INHERIT) {
    ::pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_NONE);
  }
  if (robustness == PTHREAD_MUTEX_ROBUST && sharing == PTHREAD_PROCESS_SHARED) {
    obstacle = "a robust mutex that is shared between processes";
  } else if (robustness == PTHREAD_MUTEX_ROBUST && !mutexes.exit_key) {
    obstacle = "a robust mutex, and had many thread-specific keys before it loaded MPI";
  }
  const int error = original<initialize_mutex>(mutex, &attributes);
  if (error == 0 && obstacle != nullptr) {
    note_obstacle(mutex, obstacle);
  }
  return error;
}

int destroy_mutex(pthread_mutex_t* mutex) {
  const int error = original<destroy_mutex>(mutex);
  if (error == 0) {
    forget_obstacle(mutex);
  }
  return error;
}

/// Puts the kernel's id of this thread into the robust mutexes that it holds, so that the kernel marks them
/// as abandoned when the thread ends.
void write_kernel_id_into_robust_mutexes() {
  robust_list_head* head = nullptr;
  std::size_t size = 0;
  if (::syscall(SYS_get_robust_list, 0, &head, &size) != 0 || head == nullptr) {
    return;
  }
  // The lowest bit of a link tells of priority inheritance.
  const auto follow = [](const robust_list* entry) {
    return reinterpret_cast<robust_list*>(reinterpret_cast<std::uintptr_t>(entry->next) & ~std::uintptr_t{1});
  };
  const auto id = static_cast<std::uint32_t>(own_thread_id());
  robust_list* entry = follow(&head->list);
  for (int count = 0; entry != &head->list && count < ROBUST_LIST_LIMIT; entry = follow(entry), ++count) {
    const std::atomic_ref word(
        *reinterpret_cast<std::uint32_t*>(reinterpret_cast<std::byte*>(entry) + head->futex_offset));
    for (std::uint32_t seen = word; !word.compare_exchange_weak(seen, (seen & ~FUTEX_TID_MASK) | id);) {
    }
  }
}

/// The destructor of `exit_key`. The program's own key destructors may still unlock a mutex, so it waits for
/// their last round.
void on_thread_exit(void* value) {
  const auto round = reinterpret_cast<std::uintptr_t>(value);
  if (round < PTHREAD_DESTRUCTOR_ITERATIONS) {
    ::pthread_setspecific(*mutexes.exit_key, reinterpret_cast<void*>(round + 1));
  } else {
    write_kernel_id_into_robust_mutexes();
  }
}

}  // namespace

Redirections mutex_redirections() {
  // Only the first keys will do: the C library allocates when a thread first sets a later one.
  constexpr pthread_key_t keys_within_thread = 32;
  if (pthread_key_t key = 0; ::pthread_key_create(&key, on_thread_exit) == 0 && key < keys_within_thread) {
    mutexes.exit_key = key;
  }
  return {redirect_to<initialize_mutex>("pthread_mutex_init"),
          redirect_to<destroy_mutex>("pthread_mutex_destroy")};
}

void hand_over_robust_mutexes_at_exit() {
  if (mutexes.exit_key && ::pthread_getspecific(*mutexes.exit_key) == nullptr) {
    ::pthread_setspecific(*mutexes.exit_key, reinterpret_cast<void*>(1));
  }
}

void refuse_unrestorable_mutexes(CaptureContext& context) {
  if (!mutexes.has_had_obstacles) {
    return;
  }
  const char* found = mutexes.unlisted_obstacle;
  const int memory = context.open("/proc/self/mem");
  for (const UnrestorableMutex& obstacle : mutexes.obstacles) {
    pthread_mutex_t copy{};
    const auto address = reinterpret_cast<off_t>(obstacle.mutex.load());
    if (address != 0 && ::pread(memory, &copy, sizeof copy, address) == sizeof copy &&
        copy.__data.__kind == obstacle.kind && obstacle.description != nullptr) {
      found = obstacle.description;
    }
  }
  context.close(memory);
  if (found != nullptr) {
    context.fail("it has {}; a thread that waits for it after a restart could wait for ever", found);
  }
}

}  // namespace ductile::image
