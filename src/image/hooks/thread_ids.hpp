#pragma once

// The C library keeps each thread's id, and writes it into the locks that the thread takes. A restored thread
// has a new id in the kernel, but keeps the old one there so that it still owns its locks. The functions that
// hand the id to the kernel are therefore redirected, and so is pthread_create, lest a new thread be given an
// id that a restored one still goes by.

#include <pthread.h>
#include <sys/types.h>

#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_thread_redirections(std::vector<Redirection>& redirections);

/// For a restored process, before its threads run: the ids that they go by.
void forget_stale_ids();
void note_stale_id(pid_t id);
bool may_be_stale_id(pid_t id);

/// For each restored thread, with the place where the C library keeps its id.
void note_true_id(pid_t* cached_id);

/// The kernel's id for a thread that the C library knows as `goes_by`.
pid_t true_id_of(pthread_t thread, pid_t goes_by);

/// Another thread's instance of an initial-exec variable. A pthread_t is the thread's pointer, and each
/// thread's instance lies at the same distance from that.
template <class Variable>
const Variable& variable_of(pthread_t thread, const Variable& own) {
  return *reinterpret_cast<const Variable*>(thread + (reinterpret_cast<pthread_t>(&own) - ::pthread_self()));
}

}  // namespace ductile::image
