#pragma once

#include <vector>

#include "base/intrusive_list.hpp"
#include "messaging/wait_registry.hpp"
#include "mpi/binding/status.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/object/handles.hpp"
#include "mpi/request/request_table.hpp"

namespace ductile::messaging {
class Endpoint;
}

namespace ductile::mpi {

class RequestPool;

enum class Persistence : std::uint8_t {
  once,
  persistent,
  /// For RequestPool::finished alone, which the program may hold many times over, and which is never
  /// destroyed.
  shared,
};

/// What stands behind an MPI_Request. RequestPool::submit makes one. The virtual functions are called with no
/// access to the endpoint.
class Request : public ListLink<Request> {
 public:
  /// Errors go to the handler of `scope`, or to the default one if that is null.
  explicit Request(ErrorScope* scope) : scope_(scope) {}
  virtual ~Request() = default;

  /// Begins the operation, or begins it again.
  virtual void launch() = 0;
  /// Any thread may ask. It must become true through the endpoint's progress.
  virtual bool is_complete() const = 0;
  /// For a request that only the program's own callback advances: calls that, and returns true.
  virtual bool poll(bool /*may_block*/) { return false; }
  /// Whether it is a receive with a wildcard that a failure holds up, until the program acknowledges that.
  virtual bool is_stalled() const { return false; }
  /// Whether a process's failure or a revocation has ended it. A wait for several then ends without the
  /// others.
  virtual bool is_lost() const { return false; }
  /// Fills in the status of a complete request, and then throws if it has failed. It may be called
  /// repeatedly.
  virtual void report(Status& /*status*/) {}
  /// Called once for each completion, when the program takes it or has freed the request.
  virtual void conclude() {}
  virtual void cancel() { fail(ErrorClass::request, "request is of a kind that cannot be cancelled"); }
  virtual messaging::Awaited awaited() const { return {}; }
  /// Whether a peer may depend on this process until the request is complete.
  virtual bool is_owed_to_peers() const { return true; }

  /// Null unless its operations belong to other endpoints too. Then it lists them all.
  const std::vector<messaging::Endpoint*>* spanned_endpoints() const { return spanned_endpoints_; }

  RequestPool& pool() const { return *pool_; }
  const Ref<ErrorScope>& scope() const { return scope_; }
  bool is_persistent() const { return persistence_ == Persistence::persistent; }
  bool is_shared() const { return persistence_ == Persistence::shared; }
  /// Whether the program has freed it while it was still under way.
  bool is_orphan() const { return is_linked(); }

  /// Whether the process has ever had a request with something to poll.
  static inline constinit std::atomic<bool> may_need_polling = false;

  /// From its launch until the program has taken its completion.
  bool is_active = false;

 protected:
  void span(const std::vector<messaging::Endpoint*>& endpoints) { spanned_endpoints_ = &endpoints; }

 private:
  friend class RequestPool;

  Persistence persistence_ = Persistence::once;
  RequestPool* pool_ = nullptr;
  RequestSlot* slot_ = nullptr;
  Ref<ErrorScope> scope_;
  const std::vector<messaging::Endpoint*>* spanned_endpoints_ = nullptr;
};

/// Also finds a request that the program has freed while it was under way.
inline Request& resolve_even_if_freed(HandleOf<Request> handle, const char* argument) {
  const RequestSlot* slot = the_requests->find(handle.value);
  if (slot == nullptr || slot->request == nullptr) [[unlikely]] {
    fail_bad_handle(Kind::request, handle.value, argument);
  }
  return *slot->request;
}

inline Request& resolve(HandleOf<Request> handle, const char* argument) {
  Request& request = resolve_even_if_freed(handle, argument);
  if (request.is_orphan()) [[unlikely]] {
    fail_bad_handle(Kind::request, handle.value, argument);
  }
  return request;
}

}  // namespace ductile::mpi
