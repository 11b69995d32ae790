#pragma once

#include <vector>

#include "messaging/wait.hpp"
#include "mpi/binding/arrays.hpp"
#include "mpi/request/request_pool.hpp"

namespace ductile::mpi {

/// The program's array of requests, checked, and the endpoints that the active ones belong to.
class RequestArray {
 public:
  RequestArray(int count, HandleArray<Request> handles) : count_(count), handles_(handles) {
    for (int index = 0; index < count; ++index) {
      if (const Request* request = active(index)) {
        for (messaging::Endpoint* endpoint : request->pool().endpoints_of(*request)) {
          include(*endpoint);
        }
      }
    }
  }

  int size() const { return count_; }
  const HandleArray<Request>& handles() const { return handles_; }
  bool has_active() const { return first_endpoint_ != nullptr; }

  messaging::Endpoints endpoints() const {
    return all_endpoints_.empty() ? messaging::Endpoints(&first_endpoint_, has_active() ? 1 : 0)
                                  : all_endpoints_;
  }

  /// Null for a request that is null or inactive. It is looked up each time, so one that is in the array
  /// twice gives an error once it is gone.
  Request* active(int index) const {
    const HandleOf<Request> handle = handles_[index];
    if (handle.is_null()) {
      return nullptr;
    }
    Request& request = resolve(handle, "an element of array_of_requests");
    return request.is_active ? &request : nullptr;
  }

  /// These give the index of the first such active request from `start` on, or else size().
  int find_pending(int start = 0) const {
    return find(start, [](const Request& request) { return !request.is_complete(); });
  }
  int find_complete_or_stalled(int start = 0) const {
    return find(start, [](const Request& request) { return request.is_complete() || request.is_stalled(); });
  }
  /// The first request that a failure or a revocation has ended or stalled.
  int find_lost_or_stalled() const {
    const auto is_lost_or_stalled = [](const Request& request) {
      return request.is_lost() || request.is_stalled();
    };
    return first_endpoint_->failures().any() ? find(0, is_lost_or_stalled) : count_;
  }

  /// Polls each request, and returns whether any had something to poll.
  bool poll(bool may_block) const {
    bool has_polled = false;
    for (int index = 0; index < count_; ++index) {
      has_polled |= active(index) != nullptr && active(index)->poll(may_block);
    }
    return has_polled;
  }

  messaging::Awaited awaited() const {
    const int index = find_pending();
    return index < count_ ? active(index)->awaited() : messaging::Awaited{};
  }

 private:
  template <class Test>
  int find(int start, Test test) const {
    for (int index = start; index < count_; ++index) {
      if (const Request* request = active(index); request != nullptr && test(*request)) {
        return index;
      }
    }
    return count_;
  }

  void include(messaging::Endpoint& endpoint) {
    if (&endpoint != first_endpoint_) {
      include_other(endpoint);
    }
  }

  void include_other(messaging::Endpoint& endpoint);

  int count_;
  HandleArray<Request> handles_;
  messaging::Endpoint* first_endpoint_ = nullptr;
  /// Empty unless the requests belong to several endpoints.
  std::vector<messaging::Endpoint*> all_endpoints_;
};

}  // namespace ductile::mpi
