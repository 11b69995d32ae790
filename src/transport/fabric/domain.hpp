#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <optional>
#include <span>
#include <utility>

#include "base/function_ref.hpp"
#include "base/intrusive_list.hpp"
#include "os/descriptor.hpp"
#include "transport/fabric/listener_guard.hpp"
#include "transport/fabric/provider.hpp"

namespace ductile::transport::fabric {

class Connection;

/// What one endpoint's connections share in libfabric: a domain, its two queues and a listener.
///
/// Reading a queue only records in the connections what has happened. So it is safe at any time, even while a
/// frame is being delivered or written.
class Domain : Pinned {
 public:
  /// Gets a request to connect and the data that came with it, and says whether it has accepted.
  using AcceptHandler = FunctionRef<bool(fi_info&, std::span<const std::byte>)>;

  explicit Domain(const Provider& provider);

  const Provider& provider() const { return provider_; }
  /// The listener's address. The first call opens the listener.
  const sockaddr_in& listener();

  Owned<fid_ep> open_endpoint(fi_info& info, Connection& owner);
  Owned<fid_mr> register_memory(std::span<std::byte> memory);

  void read_completions();
  void read_events(AcceptHandler try_accept);
  /// See ListenerGuard::drop_silent_clients.
  void drop_silent_clients(std::size_t expected);

  /// The connections that may have something to do. ConnectedChannels unlinks those that have not.
  IntrusiveList<Connection, Connection>& busy() { return busy_; }
  /// Whether a queue has had an entry since the last call.
  bool take_activity() { return std::exchange(has_activity_, false); }

  /// If it succeeds, one of the descriptors is readable as soon as there is a reason to read the queues.
  bool try_prepare_to_sleep();
  const std::array<os::Descriptor, 2>& readiness() const { return readiness_; }

 private:
  os::Descriptor readiness_of(fid& queue) const;
  void listen();
  void read_failed_completion();
  void read_failed_event();
  /// Returns whether there was an event.
  bool read_event(AcceptHandler try_accept);

  const Provider& provider_;
  std::optional<ListenerGuard> guard_;
  OwnedInfo info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_eq> events_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> completions_;
  Owned<fid_pep> listener_;
  sockaddr_in listener_address_{};
  std::array<os::Descriptor, 2> readiness_;
  IntrusiveList<Connection, Connection> busy_;
  std::uint64_t registrations_ = 0;
  bool has_activity_ = false;
};

}  // namespace ductile::transport::fabric
