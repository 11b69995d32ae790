#include "mpi/request/request_pool.hpp"

#include "mpi/request/finished.hpp"
#include "mpi/request/request_table.hpp"

namespace ductile::mpi {

using messaging::Access;

HandleOf<Request> RequestPool::make_finished() {
  const HandleOf<Request> made = submit<FinishedRequest>(Persistence::shared, nullptr);
  // If two threads get here at once, both make a request and one is not used again, which is harmless.
  finished_.store(made.value, std::memory_order_release);
  return made;
}

void RequestPool::grow() {
  for (RequestSlot& slot : blocks_.emplace_back(the_requests->add_block())) {
    slot.next_free = std::exchange(first_free_, &slot);
  }
}

void RequestPool::conclude_and_destroy(Request& request) {
  try {
    if (request.is_active) {
      request.conclude();
    }
  } catch (const Error&) {
    destroy(request);
    throw;
  }
  destroy(request);
}

bool RequestPool::adopt_if_under_way(Request& request) {
  {
    const Access access(endpoint_, Access::Purpose::upkeep);
    if (!request.is_active || request.is_complete()) {
      return false;
    }
    orphans_.push_back(request);
    if (adoptions_until_reaping_ > 0) {
      --adoptions_until_reaping_;
      return true;
    }
  }
  reap_orphans();
  return true;
}

void RequestPool::reap_orphans() {
  IntrusiveList<Request, Request> finished;
  {
    const Access access(endpoint_, Access::Purpose::upkeep);
    // A program that only sends and frees makes no other call that would move its requests along.
    access->async_progress();
    // The next sweep comes after as many adoptions as there are orphans left, which keeps the amortised cost
    // constant.
    adoptions_until_reaping_ = 0;
    for (Request& orphan : orphans_) {
      if (orphan.is_complete()) {
        orphan.unlink();
        finished.push_back(orphan);
      } else {
        ++adoptions_until_reaping_;
      }
    }
  }
  while (!finished.empty()) {
    conclude_and_destroy(finished.pop_front());
  }
}

bool RequestPool::has_orphan_under_way(FunctionRef<bool(const Request&)> matters) {
  const Access access(endpoint_, Access::Purpose::upkeep);
  return orphans_.find([&](const Request& orphan) { return !orphan.is_complete() && matters(orphan); }) !=
         nullptr;
}

void RequestPool::clear() {
  orphans_.clear();
  finished_ = constant::request_null;
  for (const auto block : blocks_) {
    for (RequestSlot& slot : block) {
      if (slot.request != nullptr) {
        vacate(slot);
      }
    }
  }
}

}  // namespace ductile::mpi
