#include "mpi/member/local_member.hpp"

#include "base/error_of.hpp"
#include "runtime/endpoint_set.hpp"

namespace ductile::mpi {

LocalMember::LocalMember(runtime::EndpointSet& endpoints, messaging::Endpoint& first)
    : endpoints_(endpoints), address_(first.address()), lanes_{std::make_unique<LocalLane>(first)} {}

void LocalMember::take_new_address() {
  address_.endpoint = messaging::member_index(number(endpoint().address().endpoint), members_++);
}

bool LocalMember::try_open_lanes() {
  return !error_of([this] { open_lanes(); });
}

void LocalMember::open_lanes() {
  const std::lock_guard lock(mutex_);
  if (endpoint().lanes() != nullptr) {
    return;
  }
  for (std::uint32_t lane = 0; lane < messaging::lane_count; ++lane) {
    if (!lanes_[lane]) {
      const Address address = messaging::on_lane(address_, messaging::Lane{lane});
      lanes_[lane] = std::make_unique<LocalLane>(endpoints_.add(address.endpoint));
    }
    lane_endpoints_[lane] = &lanes_[lane]->requests.endpoint();
  }
  for (messaging::Endpoint* lane : lane_endpoints_) {
    lane->set_lanes(lane_endpoints_);
  }
}

std::vector<RequestPool*> LocalMember::request_pools() {
  std::vector<RequestPool*> pools;
  const std::lock_guard lock(mutex_);
  for (const auto& lane : lanes_) {
    if (lane) {
      pools.push_back(&lane->requests);
    }
  }
  return pools;
}

}  // namespace ductile::mpi
