// What a scenario gets in place of the C library and the kernel. The linker's --wrap leads the calls here.

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <array>
#include <cstdarg>
#include <cstdlib>
#include <new>

#include "checker/explorer.hpp"
#include "checker/spin_hook.hpp"

namespace ductile::memory_model {
namespace {

/// The scenarios have one thread-specific key at most.
void (*key_destructor)(void*) = nullptr;

void* allocate_block(std::size_t size, std::size_t alignment) {
  const Explorer::Entry explorer;
  return explorer ? explorer->heap().allocate(size, alignment)
                  : std::aligned_alloc(alignment, round_up(size, alignment));
}

void free_block(void* block, void* caller) {
  if (const Explorer::Entry explorer; !ScenarioHeap::owns(block)) {
    std::free(block);
  } else if (explorer.is_from_thread()) {
    explorer->access(block, ScenarioHeap::size_of(block), true, site_of(caller));
  }
}

void copy_racy_words(const Explorer::Entry& explorer, void* to, const void* from, std::size_t size,
                     Site site) {
  for (std::size_t index = 0; index < size / sizeof(std::uint64_t); ++index) {
    auto* source = const_cast<std::uint64_t*>(static_cast<const std::uint64_t*>(from)) + index;
    auto* target = static_cast<std::uint64_t*>(to) + index;
    if (explorer->allows_races(from)) {
      const std::uint64_t value = explorer->perform({Operation::Kind::load, source, sizeof value}, site);
      explorer->access(target, sizeof value, true, site);
      *target = value;
    } else {
      explorer->access(source, sizeof *source, false, site);
      explorer->perform({Operation::Kind::store, target, sizeof *target, std::memory_order_relaxed, *source},
                        site);
    }
  }
}

void call_futex(const Explorer::Entry& explorer, const std::array<long, 6>& arguments, Site site) {
  auto* word = reinterpret_cast<void*>(arguments[0]);
  const auto mask = static_cast<std::uint32_t>(arguments[5]);
  if (static_cast<int>(arguments[1]) == FUTEX_WAKE_BITSET) {
    return explorer->futex_wake(word, mask, site);
  }
  const auto* until = reinterpret_cast<const timespec*>(arguments[3]);
  explorer->futex_wait(word, static_cast<std::uint32_t>(arguments[2]), mask,
                       until != nullptr ? until->tv_sec * os::second + until->tv_nsec : os::never, site);
}

}  // namespace

void expect(bool holds, const char* promise) {
  if (!holds) {
    Explorer::Entry()->fail(promise);
  }
}

void observe(std::uint64_t outcome) {
  Explorer::Entry()->observe(outcome);
}

void sleep_for(os::Nanoseconds time) {
  Explorer::Entry()->sleep_for(time);
}

void allow_races(std::span<const std::byte> words) {
  Explorer::Entry()->allow_races(words);
}

extern "C" {

int __real_memcmp(const void* left, const void* right, std::size_t size);
void* __real_memmove(void* to, const void* from, std::size_t size);
void* __real_memset(void* to, int value, std::size_t size);
long __real_syscall(long number, ...);

int __wrap_memcmp(const void* left, const void* right, std::size_t size) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->access(left, size, false, site_of(__builtin_return_address(0)));
    explorer->access(right, size, false, site_of(__builtin_return_address(0)));
  }
  return __real_memcmp(left, right, size);
}

void* __wrap_memmove(void* to, const void* from, std::size_t size) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    const Site site = site_of(__builtin_return_address(0));
    if (explorer->allows_races(to) || explorer->allows_races(from)) {
      copy_racy_words(explorer, to, from, size, site);
      return to;
    }
    explorer->access(from, size, false, site);
    explorer->access(to, size, true, site);
  }
  return __real_memmove(to, from, size);
}

[[gnu::alias("__wrap_memmove")]] void* __wrap_memcpy(void* to, const void* from, std::size_t size);

void* __wrap_memset(void* to, int value, std::size_t size) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->access(to, size, true, site_of(__builtin_return_address(0)));
  }
  return __real_memset(to, value, size);
}

long __wrap_syscall(long number, ...) {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) {
    argument = va_arg(list, long);
  }
  va_end(list);
  const Site site = site_of(__builtin_return_address(0));
  const Explorer::Entry explorer;
  if (number == SYS_futex && explorer.is_from_thread()) {
    call_futex(explorer, arguments, site);
  } else if (number != SYS_membarrier) {
    return __real_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                          arguments[5]);
  } else if (static_cast<int>(arguments[0]) == MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
    if (explorer.is_from_thread()) {
      explorer->membarrier(site);
    }
  } else if (!explorer->has_membarrier()) {
    return -1;
  }
  return 0;
}

int __wrap_clock_gettime(clockid_t /*clock*/, timespec* time) {
  const Explorer::Entry explorer;
  const os::Nanoseconds now = explorer.is_from_thread() ? explorer->read_clock() : 0;
  *time = {now / os::second, now % os::second};
  return 0;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->perform({Operation::Kind::lock, mutex, sizeof(int), std::memory_order_acquire, 1}, 0);
  }
  return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->perform({Operation::Kind::store, mutex, sizeof(int), std::memory_order_release, 0}, 0);
  }
  return 0;
}

int __wrap_pthread_key_create(pthread_key_t* /*key*/, void (*destructor)(void*)) {
  key_destructor = destructor;
  return 0;
}

int __wrap_pthread_setspecific(pthread_key_t /*key*/, const void* /*value*/) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->call_at_thread_exit(key_destructor);
  }
  return 0;
}

}  // extern "C"

}  // namespace ductile::memory_model

void ductile::os::relax() {
  memory_model::Explorer::Entry()->spin();
}

void* operator new(std::size_t size) {
  return ductile::memory_model::allocate_block(size, alignof(std::max_align_t));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  return ductile::memory_model::allocate_block(size, static_cast<std::size_t>(alignment));
}

// The C++ library's other forms call these.

void operator delete(void* block) noexcept {
  ductile::memory_model::free_block(block, __builtin_return_address(0));
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  ductile::memory_model::free_block(block, __builtin_return_address(0));
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  ductile::memory_model::free_block(block, __builtin_return_address(0));
}
