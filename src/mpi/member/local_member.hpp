#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "collective/schedule/scratch_cache.hpp"
#include "messaging/endpoint.hpp"
#include "mpi/request/request_pool.hpp"

namespace ductile::runtime {
class EndpointSet;
}

namespace ductile::mpi {

/// What MPI keeps for one lane. Threads on different lanes share none of it.
struct alignas(2 * cache_line) LocalLane {
  explicit LocalLane(messaging::Endpoint& endpoint) : requests(endpoint) {}

  RequestPool requests;
  collective::ScratchCache scratch;
};

/// What the standard calls a process: a member of groups, to which each communicator and request belongs. A
/// process has one, and more if it creates endpoints.
class LocalMember : Pinned {
 public:
  LocalMember(runtime::EndpointSet& endpoints, messaging::Endpoint& first);

  /// The address by which groups list this member.
  Address address() const { return address_; }
  /// Gives a vacant slot's next member an address that its earlier members did not have.
  void take_new_address();

  /// The endpoint and the requests of the first lane, which always exists.
  messaging::Endpoint& endpoint() const { return requests().endpoint(); }
  RequestPool& requests() const { return lanes_.front()->requests; }

  LocalLane& lane(messaging::Lane lane) const { return *lanes_.at(number(lane)); }
  /// Makes the other lanes, unless they exist, and says whether it could. Any thread may call these two.
  bool try_open_lanes();
  std::vector<RequestPool*> request_pools();

  /// Counts the context ids that this member has made up (mpi/comm/bootstrap.hpp). Any thread may call it.
  std::uint64_t next_unique_number() { return unique_numbers_.fetch_add(1, std::memory_order_relaxed); }
  /// Counts the communicators that this member makes as the first of a group, which take the lanes in turn.
  std::uint64_t next_lane_turn() { return lane_turns_.fetch_add(1, std::memory_order_relaxed); }

 private:
  void open_lanes();

  runtime::EndpointSet& endpoints_;
  Address address_;
  std::uint32_t members_ = 0;
  std::mutex mutex_;
  std::array<std::unique_ptr<LocalLane>, messaging::lane_count> lanes_;
  messaging::LaneEndpoints lane_endpoints_{};
  std::atomic<std::uint64_t> unique_numbers_{0};
  std::atomic<std::uint64_t> lane_turns_{1};
};

}  // namespace ductile::mpi
