#include "mpi/endpoints/thread_comm.hpp"

#include <pthread.h>

#include "messaging/wait.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/comm/free.hpp"
#include "mpi/endpoints/create.hpp"

namespace ductile::mpi {
namespace {

class ThreadComm final : public Object {
 public:
  explicit ThreadComm(std::vector<Ref<Comm>> endpoints)
      : Object(Kind::thread_comm), endpoints_(std::move(endpoints)) {
    if (::pthread_key_create(&key_, nullptr) != 0) {
      fail(ErrorClass::no_mem, "the process has too many thread communicators");
    }
    // Attribute callbacks need handles.
    for (const Ref<Comm>& endpoint : endpoints_) {
      publish(endpoint);
    }
  }

  ~ThreadComm() override { ::pthread_key_delete(key_); }

  ErrorScope* error_scope() override {
    return own() != nullptr || endpoints_.empty() ? own() : endpoints_.front().get();
  }

  Object* meaning_for_caller() override {
    if (own() == nullptr) {
      fail(ErrorClass::comm,
           "this thread has not called MPIX_Threadcomm_start on the thread communicator {:#x}",
           number(handle()));
    }
    return own();
  }

  /// Threads get their ranks in the order in which they come.
  void start() {
    if (own() != nullptr) {
      fail(ErrorClass::comm, "this thread has already started the thread communicator");
    }
    std::size_t ticket = starts_;
    do {
      if (ticket >= first_of_round(finishes_) + endpoints_.size()) {
        fail(ErrorClass::endpoints, "the thread communicator was made for {} threads, and has them all",
             endpoints_.size());
      }
    } while (!starts_.compare_exchange_weak(ticket, ticket + 1));
    ::pthread_setspecific(key_, endpoints_[ticket % endpoints_.size()].get());
  }

  /// Waits for the process's other threads, so that none starts again before all have had their turn.
  void finish() {
    auto& comm = static_cast<Comm&>(*meaning_for_caller());
    comm.attributes().remove_all(comm);
    ::pthread_setspecific(key_, nullptr);
    const std::size_t ticket = finishes_++;
    const std::size_t end_of_round = first_of_round(ticket) + endpoints_.size();
    if (ticket + 1 == end_of_round) {
      for (const Ref<Comm>& other : endpoints_) {
        messaging::Access(other->endpoint(), messaging::Access::Purpose::upkeep)->wake();
      }
    }
    messaging::wait_until(comm.endpoint(), [&] { return finishes_ >= end_of_round; });
  }

  void free_endpoints() {
    if (starts_ != finishes_) {
      fail(ErrorClass::comm, "{} threads have not called MPIX_Threadcomm_finish", starts_ - finishes_);
    }
    for (const Ref<Comm>& endpoint : endpoints_) {
      HandleOf<Comm> handle{endpoint->handle()};
      comm_free(handle);
    }
  }

 private:
  Comm* own() const { return static_cast<Comm*>(::pthread_getspecific(key_)); }

  std::size_t first_of_round(std::size_t ticket) const {
    return endpoints_.empty() ? 0 : ticket - ticket % endpoints_.size();
  }

  std::vector<Ref<Comm>> endpoints_;
  pthread_key_t key_{};
  std::atomic<std::size_t> starts_{0};
  std::atomic<std::size_t> finishes_{0};
};

ThreadComm* find_thread_comm(HandleOf<Comm> handle) {
  Object* object = the_objects->find(handle.value);
  const bool is_one = object != nullptr && object->kind() == Kind::thread_comm && object->is_published();
  return is_one ? static_cast<ThreadComm*>(object) : nullptr;
}

ThreadComm& resolve_thread_comm(HandleOf<Comm> handle) {
  ThreadComm* found = find_thread_comm(handle);
  if (found == nullptr) {
    fail_bad_handle(Kind::thread_comm, handle.value, "threadcomm");
  }
  return *found;
}

}  // namespace

void threadcomm_init(Comm& comm, int num_threads, HandleOf<Comm>& newthreadcomm) {
  require_intra(comm, "comm");
  const auto threads = make_ref<ThreadComm>(create_endpoints(comm, num_threads, {}, true));
  newthreadcomm = {the_objects->publish(*threads)};
}

void threadcomm_start(HandleOf<Comm> threadcomm) {
  resolve_thread_comm(threadcomm).start();
}

void threadcomm_finish(HandleOf<Comm> threadcomm) {
  // The Ref keeps the object alive, since the first thread to return may free it.
  Ref(&resolve_thread_comm(threadcomm))->finish();
}

void threadcomm_free(HandleOf<Comm>& threadcomm) {
  ThreadComm& threads = resolve_thread_comm(threadcomm);
  threads.free_endpoints();
  ObjectTable::retire(threads);
  threadcomm = {};
}

void comm_test_threadcomm(HandleOf<Comm> comm, bool& flag) {
  flag = find_thread_comm(comm) != nullptr;
  if (!flag) {
    resolve(comm, "comm");
  }
}

}  // namespace ductile::mpi
