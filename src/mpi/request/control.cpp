#include "mpi/request/control.hpp"

#include "mpi/request/request_pool.hpp"

namespace ductile::mpi {
namespace {

/// Runs a step on a request, with its errors going to the request's own handler.
template <class Step>
void in_scope_of(const Request& request, Step step) {
  // The step may destroy the request.
  const Ref scope(request.scope().get());
  try {
    step();
  } catch (const Error& error) {
    throw ScopedError(error, scope);
  }
}

void start_one(HandleOf<Request> handle, const char* argument) {
  Request& request = resolve(handle, argument);
  in_scope_of(request, [&] {
    if (!request.is_persistent()) {
      fail(ErrorClass::request, "{} is {:#x}, which is not persistent", argument, number(handle.value));
    }
    if (request.is_active) {
      // After a failure no request can be completed, and reporting the failure explains more than "still
      // active".
      require_working(request.pool().endpoint());
      fail(ErrorClass::request, "{} is {:#x}, which is still active", argument, number(handle.value));
    }
    request.launch();
    request.is_active = true;
  });
}

}  // namespace

void start(HandleOf<Request> request) {
  start_one(request, "request");
}

void startall(int count, HandleArray<Request> requests) {
  for (int index = 0; index < count; ++index) {
    start_one(requests[index], "an element of array_of_requests");
  }
}

void cancel(HandleOf<Request> request) {
  Request& object = resolve(request, "request");
  if (object.is_active) {
    in_scope_of(object, [&] { object.cancel(); });
  }
}

void request_free(HandleOf<Request>& request) {
  Request& object = resolve(request, "request");
  request = {};
  if (!object.pool().adopt_if_under_way(object)) {
    in_scope_of(object, [&] { object.pool().conclude_and_destroy(object); });
  }
}

}  // namespace ductile::mpi
