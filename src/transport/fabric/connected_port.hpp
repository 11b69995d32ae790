#pragma once

#include "transport/fabric/fabric_port.hpp"

namespace ductile::transport::fabric {

/// A port of connected endpoints (FI_EP_MSG), one for each peer, which share their receives.
class ConnectedPort final : public FabricPort {
 public:
  ConnectedPort(PortOwner& owner, const Library& library, const fi_info& offer, MappingWatch* watch);
  ~ConnectedPort() override { prepare_to_close(); }

  std::size_t most_connections() const override { return most_connections_; }
  std::unique_ptr<Connection> call(ConnectionOwner& owner, const PortAddress& callee,
                                   const Greeting& greeting) override;
  void poll(bool is_thorough) override;

 private:
  class Link;

  /// Returns whether there was an event.
  bool read_event();
  void on_request(fi_info& request, std::span<const std::byte> data);
  /// Null if the endpoint is not, or no longer, one of this port's.
  Link* find_link(const fid* endpoint) const;

  Owned<fid_eq> events_;
  Owned<fid_ep> receives_;
  Owned<fid_pep> listener_;
  std::unordered_map<const fid*, Link*> links_;
  /// Bounds the queues in memory and in the device. Incoming calls are accepted even beyond this limit.
  std::size_t most_connections_ = 1024;
  os::Nanoseconds next_events_ = 0;
};

}  // namespace ductile::transport::fabric
