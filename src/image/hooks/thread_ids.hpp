#pragma once

// The C library caches each thread's id, and writes it into the locks that the thread takes. A restored
// thread has a new id in the kernel, but keeps the old, stale id in the C library, so that it still owns its
// locks. The functions that pass the id to the kernel are therefore redirected. So is pthread_create, because
// the kernel may give a new thread an id that a restored thread still uses.

#include <pthread.h>
#include <sys/types.h>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections thread_redirections();

/// Before its threads run, a restored process clears the set of stale ids, and notes the id that each thread
/// has in the C library.
void forget_stale_ids();
void note_stale_id(pid_t id);
bool may_be_stale_id(pid_t id);

/// Two words of a thread's descriptor in the C library. Before glibc 2.43 they are one.
struct ThreadWords {
  /// The kernel clears this when the thread ends.
  pid_t* end_mark = nullptr;
  /// Null for a thread that the C library has not made.
  pid_t* cached_id = nullptr;
};

ThreadWords find_own_thread_words();

/// The id by which the C library knows this thread, apart from `show_kernel_id`.
pid_t own_id_in_libc(ThreadWords words);

/// Each restored thread calls this.
void note_kernel_id(ThreadWords words, pid_t in_libc);

/// While this is on, the C library knows the thread by the kernel's id, also after a restart.
void show_kernel_id(bool wanted);

/// The kernel's id of this thread, without a system call. It is 0 if the thread has never had another.
pid_t present_kernel_id();

/// The kernel's id for a thread that the C library knows as `in_libc`.
pid_t kernel_id_of(pthread_t thread, pid_t in_libc);

/// Another thread's instance of an initial-exec variable. A pthread_t is the thread's pointer, and each
/// thread's instance lies at the same distance from that.
template <class Variable>
const Variable& variable_of(pthread_t thread, const Variable& own) {
  return *reinterpret_cast<const Variable*>(thread + (reinterpret_cast<pthread_t>(&own) - ::pthread_self()));
}

}  // namespace ductile::image
