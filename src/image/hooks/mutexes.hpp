#pragma once

// The kernel reads the owner's thread id in robust and priority-inheritance mutexes, and is given it for
// those with a priority ceiling. A restored thread keeps its old id in the C library (thread_ids.hpp), which
// the kernel does not know. So the functions that lock and unlock are redirected, and show the kernel's id to
// the C library for these three kinds. A restored thread writes its new id into those that it holds.

#include <pthread.h>

#include <cstdint>

#include <cerrno>

#include "base/pinned.hpp"
#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections mutex_redirections();

inline bool is_known_to_kernel(const pthread_mutex_t* mutex) {
  constexpr int robust_or_with_priority = 16 | 32 | 64;
  return (__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & robust_or_with_priority) != 0;
}

/// One call of the C library on a mutex that is known to the kernel.
class MutexCall : Pinned {
 public:
  /// A wait on a condition variable gives the mutex up, and takes it again however it ends.
  enum class Kind : std::uint8_t { lock, try_lock, unlock, wait, other };

  MutexCall(pthread_mutex_t* mutex, Kind kind);
  /// Also runs if the thread is cancelled.
  ~MutexCall();

  int finish(int error) { return error_ = error; }

 private:
  pthread_mutex_t* mutex_;
  Kind kind_;
  int error_ = 0;
};

/// Runs `call`, which returns an error number.
int call_on_mutex(pthread_mutex_t* mutex, MutexCall::Kind kind, auto call) {
  if (!is_known_to_kernel(mutex)) [[likely]] {
    return call();
  }
  return MutexCall(mutex, kind).finish(call());
}

/// What a thread notes as it parks.
struct MutexOwnership {
  /// The mutex that it holds in the middle of a call, if any.
  pthread_mutex_t* in_call = nullptr;
  /// Whether it holds more than can be listed.
  bool has_unlisted = false;
};

/// False while the thread is in a call that compares ids, and never blocks.
bool may_park_at_mutexes();
MutexOwnership note_own_mutexes();
/// A restored thread calls this, once the kernel knows its robust list.
void take_over_mutexes(const MutexOwnership& ownership);

}  // namespace ductile::image
