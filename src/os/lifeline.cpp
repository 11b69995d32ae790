#include "os/lifeline.hpp"

#include <pthread.h>

#include <cerrno>

namespace ductile::os {
namespace {

pthread_mutex_t* mutex_in(const Mapping& mapping) {
  return reinterpret_cast<pthread_mutex_t*>(mapping.data());
}

}  // namespace

Lifeline::Lifeline(const Descriptor& file) : mapping_(file, 0, page_size()) {
  grow_memory_file(file, page_size());
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(mutex_in(mapping_), &attributes);
  ::pthread_mutexattr_destroy(&attributes);
  ::pthread_mutex_lock(mutex_in(mapping_));
}

Lifeline::~Lifeline() {
  ::pthread_mutex_unlock(mutex_in(mapping_));
}

bool wait_on_lifeline(Descriptor file) {
  grow_memory_file(file, page_size());
  const Mapping mapping(file, 0, page_size());
  file = {};
  const int result = ::pthread_mutex_lock(mutex_in(mapping));
  if (result == 0 || result == EOWNERDEAD) {
    ::pthread_mutex_unlock(mutex_in(mapping));
  }
  return result == EOWNERDEAD;
}

}  // namespace ductile::os
