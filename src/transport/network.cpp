#include "transport/network.hpp"

#include "transport/shm/waker.hpp"

namespace ductile::transport {
namespace {

// Any other token is the index of an endpoint.
constexpr std::uint64_t polling_token = ~std::uint64_t{0};

}  // namespace

Network::Network(os::Descriptor arena, ProcessId process, std::optional<std::string> stream_name)
    : arena_(std::move(arena)),
      own_memory_(arena_.mailbox({process}).card),
      process_(process),
      stream_name_(std::move(stream_name)) {}

void Network::set_budget(const ProcessSet& processes) {
  std::size_t local = 0;
  for (const ProcessId process : processes) {
    local += locality_.is_local(process) ? 1 : 0;
  }
  budget_ = shm::Budget(local);
}

std::shared_ptr<shm::Arena> Network::arena_of(JobNumber job) const {
  const auto found = neighbours_.find(job);
  return found != neighbours_.end() ? found->second : nullptr;
}

void Network::add_neighbour(JobNumber job, os::Descriptor arena) {
  neighbours_[job] = arena ? std::make_shared<shm::Arena>(std::move(arena)) : nullptr;
}

void Network::open_remote(Backends backends, OutOfBand& out_of_band) {
  remote_.emplace(std::move(backends), out_of_band);
  wakeups_.watch(remote_->polling.wakeup(), os::Poller::Interest::readable, polling_token);
}

void Network::wake_when_readable(const os::Descriptor& descriptor, EndpointIndex endpoint) {
  wakeups_.watch(descriptor, os::Poller::Interest::readable_once, number(endpoint));
}

void Network::forward_wakeups() {
  wakeups_.poll([this](std::uint64_t token) {
    if (token == polling_token) {
      remote_->polling.take_wakeup();
    } else {
      shm::Waker(arena_, {process_, EndpointIndex{static_cast<std::uint32_t>(token)}}).wake_if_sleeping();
    }
  });
}

}  // namespace ductile::transport
