#pragma once

#include <array>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "base/function_ref.hpp"
#include "messaging/wait.hpp"
#include "mpi/request/request.hpp"

namespace ductile::mpi {

/// The requests of one endpoint. The endpoint's lock guards it, so callers must hold no Access.
class RequestPool : Pinned {
 public:
  explicit RequestPool(messaging::Endpoint& endpoint) : endpoint_(endpoint) {}

  messaging::Endpoint& endpoint() const { return endpoint_; }

  /// The endpoints on which a wait for the request must make progress.
  messaging::Endpoints endpoints_of(const Request& request) const {
    const auto* several = request.spanned_endpoints();
    return several != nullptr ? messaging::Endpoints(*several) : only_endpoint_;
  }

  /// Makes a request of type R, whose first base must be Request, and launches it unless it is persistent.
  template <class R, class... Arguments>
  HandleOf<Request> submit(Persistence persistence, Arguments&&... arguments) {
    RequestSlot& slot = take_slot();
    try {
      R& request = construct<R>(slot, std::forward<Arguments>(arguments)...);
      request.pool_ = this;
      request.slot_ = &slot;
      request.persistence_ = persistence;
      slot.request = &request;
      if (persistence != Persistence::persistent) {
        request.launch();
        request.is_active = true;
      }
    } catch (...) {
      vacate(slot);
      throw;
    }
    return {slot.handle};
  }

  /// The handle of every send that was over by the time that its call returned. Only a rollback changes it.
  HandleOf<Request> finished() { return finished_if_made().is_null() ? make_finished() : finished_if_made(); }
  HandleOf<Request> finished_if_made() const { return {finished_.load(std::memory_order_acquire)}; }

  /// The request must not be under way.
  void destroy(Request& request) {
    if (!request.is_shared()) {
      vacate(*request.slot_);
    }
  }
  /// The same for one whose completion the program has not taken. It is destroyed even if that throws.
  void conclude_and_destroy(Request& request);

  /// Keeps a request that the program has freed until it is complete. It returns false, and does nothing, if
  /// it already is.
  bool adopt_if_under_way(Request& request);

  bool has_orphan_under_way(FunctionRef<bool(const Request&)> matters);
  /// Destroys the orphans that are complete.
  void reap_orphans();

  /// Destroys every request. The endpoint must have failed, and so have let go of them.
  void clear();

 private:
  template <class R, class... Arguments>
  static R& construct(RequestSlot& slot, Arguments&&... arguments) {
    if constexpr (sizeof(R) <= sizeof slot.storage) {
      static_assert(alignof(R) <= alignof(std::max_align_t));
      return *new (slot.storage.data()) R(std::forward<Arguments>(arguments)...);
    } else {
      return *new R(std::forward<Arguments>(arguments)...);
    }
  }

  RequestSlot& take_slot() {
    const messaging::Access access(endpoint_, messaging::Access::Purpose::upkeep);
    if (first_free_ == nullptr) [[unlikely]] {
      grow();
    }
    return *std::exchange(first_free_, first_free_->next_free);
  }

  void vacate(RequestSlot& slot) {
    Request* request = std::exchange(slot.request, nullptr);
    if (static_cast<void*>(request) == slot.storage.data()) [[likely]] {
      request->~Request();
    } else {
      delete request;
    }
    slot.handle = RequestTable::next_generation(slot.handle);
    const messaging::Access access(endpoint_, messaging::Access::Purpose::upkeep);
    slot.next_free = std::exchange(first_free_, &slot);
  }

  void grow();
  HandleOf<Request> make_finished();

  messaging::Endpoint& endpoint_;
  std::array<messaging::Endpoint*, 1> only_endpoint_{&endpoint_};
  RequestSlot* first_free_ = nullptr;
  std::vector<std::span<RequestSlot>> blocks_;
  IntrusiveList<Request, Request> orphans_;
  std::size_t adoptions_until_reaping_ = 0;
  std::atomic<Handle> finished_{constant::request_null};
};

/// Fails if the endpoint has failed, which a call that sends nothing would not notice otherwise.
inline void require_working(messaging::Endpoint& endpoint) {
  const messaging::Access access(endpoint);
}

}  // namespace ductile::mpi
