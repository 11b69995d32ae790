#include "messaging/access.hpp"

namespace ductile::messaging {

BiasedLock::Hold& Access::enter_slowly(Endpoint& endpoint, Purpose purpose) {
  if (purpose == Purpose::call && endpoint.reports_entries_) {
    endpoint.owner_.before_entry();
  }
  BiasedLock::Hold& hold = endpoint.lock_.lock();
  if (purpose != Purpose::upkeep && endpoint.has_failed()) {
    const Error failure = *endpoint.failure_;
    BiasedLock::unlock(hold);
    throw Error(failure);
  }
  return hold;
}

void Access::return_inside(Endpoint& endpoint) {
  endpoint.hold_ = &enter(endpoint, Purpose::upkeep);
  if (endpoint.has_failed()) {
    throw Error(*endpoint.failure_);
  }
}

}  // namespace ductile::messaging
