#include "image/hooks/thread_ids.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <new>
#include <utility>

#include "image/cpu/cpu.hpp"
#include "image/hooks/clocks.hpp"
#include "image/raw_calls.hpp"

namespace ductile::image {
namespace {

/// No descriptor of a thread is larger.
constexpr std::size_t descriptor_size = 4096;

struct ThreadIds : ThreadWords {
  /// The id that the C library keeps in `cached_id`. If something else is there, the thread has ended, or
  /// shows the kernel's id.
  pid_t in_libc = 0;
  pid_t in_kernel = 0;
  bool shows_kernel_id = false;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadIds own_id;

/// The type of the functions that read nothing of a thread but its id. Their other arguments are integers and
/// pointers.
using ThreadFunction = int(pthread_t, long, long, long);

/// Linux gives out no id from here on.
constexpr pid_t first_made_up_id = 1 << 22;

struct {
  bool is_restored;
  /// Indexed by the id modulo the size. So an id may be taken for stale when it is not, which does no harm.
  std::bitset<1 << 15> stale_ids;
  std::atomic<pid_t> ids_made_up;
  /// Where in a descriptor the id is, or 0 if the C library does not tell.
  std::size_t id_offset;
} threading;

const ThreadIds* stale_identity_of(pthread_t thread) {
  if (!threading.is_restored || thread == 0) {
    return nullptr;
  }
  const ThreadIds* id = &variable_of(thread, own_id);
  return id->in_libc != id->in_kernel && *id->cached_id == id->in_libc ? id : nullptr;
}

[[gnu::noinline]] int call_with_fake_thread(ThreadFunction* function, pthread_t thread, const ThreadIds& id,
                                            std::array<long, 3> arguments) {
  alignas(64) std::array<std::byte, descriptor_size> fake_thread{};
  std::memcpy(&fake_thread[reinterpret_cast<pthread_t>(id.end_mark) - thread], id.end_mark,
              sizeof *id.end_mark);
  std::memcpy(&fake_thread[reinterpret_cast<pthread_t>(id.cached_id) - thread], &id.in_kernel,
              sizeof id.in_kernel);
  return function(reinterpret_cast<pthread_t>(fake_thread.data()), arguments[0], arguments[1], arguments[2]);
}

/// `index` tells apart the functions that it replaces.
template <int index>
int with_kernel_id(pthread_t thread, long first, long second, long third) {
  const ThreadIds* id = stale_identity_of(thread);
  return id == nullptr
             ? original<with_kernel_id<index>>(thread, first, second, third)
             : call_with_fake_thread(original<with_kernel_id<index>>, thread, *id, {first, second, third});
}

int cancel_with_kernel_id(pthread_t thread) {
  constexpr int cancelling_signal = 32;
  const ThreadIds* id = stale_identity_of(thread);
  const pid_t target = id != nullptr ? id->in_kernel : 0;
  const int error = original<cancel_with_kernel_id>(thread);
  if (error != ESRCH || target == 0) {
    return error;
  }
  signal_thread(target, cancelling_signal);
  return 0;
}

int get_attributes_with_kernel_id(pthread_t thread, pthread_attr_t* attributes) {
  // pthread_getattr_np reads more than the id, so it cannot be given a fake thread. The real id is changed
  // for a moment, which only the thread itself can do safely.
  if (thread != ::pthread_self() || stale_identity_of(thread) == nullptr) {
    return original<get_attributes_with_kernel_id>(thread, attributes);
  }
  show_kernel_id(true);
  const int error = original<get_attributes_with_kernel_id>(thread, attributes);
  show_kernel_id(false);
  return error;
}

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
};

void* start_with_unique_id(void* context) {
  const ThreadStart start = *static_cast<ThreadStart*>(context);
  delete static_cast<ThreadStart*>(context);
  if (const ThreadWords words = may_be_stale_id(own_thread_id()) ? find_own_thread_words() : ThreadWords();
      words.cached_id != nullptr) {
    own_id = {words, first_made_up_id + threading.ids_made_up++, own_thread_id()};
    std::atomic_ref<pid_t>{*words.cached_id}.store(own_id.in_libc);
  }
  return start.function(start.argument);
}

int create_with_unique_id(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                          void* argument) {
  if (!threading.is_restored) {
    return original<create_with_unique_id>(thread, attributes, function, argument);
  }
  auto* start = new (std::nothrow) ThreadStart{function, argument};
  const int error = start != nullptr
                        ? original<create_with_unique_id>(thread, attributes, start_with_unique_id, start)
                        : EAGAIN;
  if (error != 0) {
    delete start;
  }
  return error;
}

}  // namespace

Redirections thread_redirections() {
  ::pthread_atfork(nullptr, nullptr, [] { own_id = {}; });
  // From 2.34 on, glibc describes the member for debuggers: its bits, its count and its offset.
  if (const void* member = ::dlvsym(RTLD_DEFAULT, "_thread_db_pthread_tid", "GLIBC_PRIVATE")) {
    threading.id_offset = static_cast<const std::uint32_t*>(member)[2];
  }
  return {
      redirect_to<with_kernel_id<0>>("pthread_kill"),
      redirect_to<with_kernel_id<1>>("pthread_kill", cpu::oldest_glibc),
      redirect_to<with_kernel_id<2>>("pthread_sigqueue"),
      redirect_to<with_kernel_id<3>>("pthread_setaffinity_np"),
      redirect_to<with_kernel_id<4>>("pthread_getaffinity_np"),
      redirect_to<with_kernel_id<5>>("pthread_setschedparam"),
      redirect_to<with_kernel_id<6>>("pthread_getschedparam"),
      redirect_to<with_kernel_id<7>>("pthread_setschedprio"),
      redirect_to<with_kernel_id<8>>("pthread_setname_np"),
      redirect_to<with_kernel_id<9>>("pthread_getname_np"),
      redirect_to<create_with_unique_id>("pthread_create"),
      redirect_to<cancel_with_kernel_id>("pthread_cancel"),
      redirect_to<get_attributes_with_kernel_id>("pthread_getattr_np"),
  };
}

void forget_stale_ids() {
  threading.is_restored = true;
  threading.stale_ids.reset();
}

void note_stale_id(pid_t id) {
  threading.stale_ids[id % threading.stale_ids.size()] = true;
}

bool may_be_stale_id(pid_t id) {
  return threading.stale_ids[id % threading.stale_ids.size()];
}

pid_t kernel_id_of(pthread_t thread, pid_t in_libc) {
  const ThreadIds* id = stale_identity_of(thread);
  return id != nullptr ? id->in_kernel : in_libc;
}

ThreadWords find_own_thread_words() {
  ThreadWords words;
  ::prctl(PR_GET_TID_ADDRESS, &words.end_mark);
  if (reinterpret_cast<pthread_t>(words.end_mark) - ::pthread_self() < descriptor_size) {
    words.cached_id = threading.id_offset != 0
                          ? reinterpret_cast<pid_t*>(::pthread_self() + threading.id_offset)
                          : words.end_mark;
  }
  return words;
}

pid_t own_id_in_libc(ThreadWords words) {
  return own_id.cached_id != nullptr ? own_id.in_libc : words.cached_id != nullptr ? *words.cached_id : 0;
}

void note_kernel_id(ThreadWords words, pid_t in_libc) {
  own_id = {words, in_libc, own_thread_id(), own_id.shows_kernel_id};
  show_kernel_id(own_id.shows_kernel_id);
}

void show_kernel_id(bool wanted) {
  own_id.shows_kernel_id = wanted;
  repeat_if_restarted([&] {
    if (own_id.cached_id != nullptr) {
      *own_id.cached_id = wanted ? own_id.in_kernel : own_id.in_libc;
    }
    return true;
  });
}

pid_t present_kernel_id() {
  return own_id.in_kernel;
}

}  // namespace ductile::image
