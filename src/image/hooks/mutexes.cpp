#include "image/hooks/mutexes.hpp"

#include <linux/futex.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>

#include "image/hooks/clocks.hpp"
#include "image/hooks/thread_ids.hpp"
#include "image/raw_calls.hpp"

namespace ductile::image {
namespace {

using CallKind = MutexCall::Kind;

/// The mutexes with a priority protocol that a thread holds, once for each time that they are locked. Robust
/// mutexes are left out, since the kernel has a list of those.
struct HeldMutexes {
  std::array<pthread_mutex_t*, 16> listed{};
  int unlisted = 0;
  pthread_mutex_t* volatile in_call = nullptr;
  volatile bool is_comparing_ids = false;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local HeldMutexes held;

bool is_robust(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & 16) != 0;
}

/// The lock word of a mutex with a priority ceiling holds no id.
bool has_ceiling(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & 64) != 0;
}

pid_t owner_of(pthread_mutex_t* mutex) {
  return has_ceiling(mutex) ? std::atomic_ref(mutex->__data.__owner).load()
                            : std::atomic_ref(mutex->__data.__lock).load() & FUTEX_TID_MASK;
}

/// The caller must hold the mutex.
void set_owner(pthread_mutex_t* mutex, pid_t id) {
  const std::atomic_ref word(mutex->__data.__lock);
  for (int seen = word;
       !has_ceiling(mutex) && !word.compare_exchange_weak(seen, (seen & ~FUTEX_TID_MASK) | id);) {
  }
  // The two highest values tell that an owner has died.
  if (mutex->__data.__owner > 0 && mutex->__data.__owner < INT_MAX - 1) {
    mutex->__data.__owner = id;
  }
}

void add_to_held(pthread_mutex_t* mutex) {
  if (!is_robust(mutex)) {
    auto* const free = std::ranges::find(held.listed, nullptr);
    free != held.listed.end() ? void(*free = mutex) : void(++held.unlisted);
  }
}

void remove_from_held(pthread_mutex_t* mutex) {
  auto* const entry = std::ranges::find(held.listed, mutex);
  if (entry != held.listed.end()) {
    *entry = nullptr;
  } else if (held.unlisted > 0 && !is_robust(mutex)) {
    --held.unlisted;
  }
}

template <CallKind kind>
int use_mutex(pthread_mutex_t* mutex) {
  return call_on_mutex(mutex, kind, [&] { return original<use_mutex<kind>>(mutex); });
}

int wait_on_condition(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return call_on_mutex(mutex, CallKind::wait, [&] { return original<wait_on_condition>(condition, mutex); });
}

int change_ceiling(pthread_mutex_t* mutex, int ceiling, int* earlier) {
  return call_on_mutex(mutex, CallKind::other,
                       [&] { return original<change_ceiling>(mutex, ceiling, earlier); });
}

}  // namespace

Redirections mutex_redirections() {
  return {redirect_to<use_mutex<CallKind::lock>>("pthread_mutex_lock"),
          redirect_to<use_mutex<CallKind::try_lock>>("pthread_mutex_trylock"),
          redirect_to<use_mutex<CallKind::unlock>>("pthread_mutex_unlock"),
          redirect_to<wait_on_condition>("pthread_cond_wait"),
          redirect_to<change_ceiling>("pthread_mutex_setprioceiling")};
}

MutexCall::MutexCall(pthread_mutex_t* mutex, Kind kind) : mutex_(mutex), kind_(kind) {
  held.is_comparing_ids = true;
  held.in_call = mutex;
  show_kernel_id(true);
  if (kind == Kind::unlock || kind == Kind::wait) {
    remove_from_held(mutex);
  }
  // A call can block unless it locks again what the thread holds.
  const pid_t owner = owner_of(mutex);
  const bool locks_again = kind == Kind::lock && (mutex->__data.__kind & 3) == PTHREAD_MUTEX_RECURSIVE &&
                           owner != 0 && owner == own_thread_id();
  held.is_comparing_ids = kind == Kind::try_lock || kind == Kind::unlock || locks_again;
}

MutexCall::~MutexCall() {
  held.is_comparing_ids = true;
  const bool is_held = error_ == 0 || error_ == EOWNERDEAD || (kind_ == Kind::wait && error_ == ETIMEDOUT);
  if (is_held && kind_ != Kind::unlock && kind_ != Kind::other) {
    add_to_held(mutex_);
    // A call that has been blocked across a restart has written the id that it began with.
    if (const pid_t id = present_kernel_id()) {
      set_owner(mutex_, id);
    }
  }
  show_kernel_id(false);
  held.in_call = nullptr;
  held.is_comparing_ids = false;
}

bool may_park_at_mutexes() {
  return !held.is_comparing_ids;
}

MutexOwnership note_own_mutexes() {
  pthread_mutex_t* mutex = held.in_call;
  return {mutex != nullptr && owner_of(mutex) == own_thread_id() ? mutex : nullptr, held.unlisted > 0};
}

void take_over_mutexes(const MutexOwnership& ownership) {
  const pid_t id = own_thread_id();
  for (pthread_mutex_t* mutex : held.listed) {
    if (mutex != nullptr) {
      set_owner(mutex, id);
    }
  }
  if (ownership.in_call != nullptr) {
    set_owner(ownership.in_call, id);
  }
  robust_list_head* head = nullptr;
  std::size_t size = 0;
  if (call_kernel(SYS_get_robust_list, 0, &head, &size) != 0 || head == nullptr) {
    return;
  }
  // The lowest bit of a link tells of priority inheritance.
  const auto follow = [](const robust_list* entry) {
    return reinterpret_cast<robust_list*>(reinterpret_cast<std::uintptr_t>(entry->next) & ~std::uintptr_t{1});
  };
  robust_list* entry = follow(&head->list);
  for (int count = 0; entry != &head->list && count < ROBUST_LIST_LIMIT; entry = follow(entry), ++count) {
    set_owner(reinterpret_cast<pthread_mutex_t*>(reinterpret_cast<std::byte*>(entry) + head->futex_offset),
              id);
  }
}

}  // namespace ductile::image
