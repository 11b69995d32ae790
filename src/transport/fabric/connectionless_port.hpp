#pragma once

#include <map>
#include <string>

#include "transport/fabric/fabric_port.hpp"

namespace ductile::transport::fabric {

/// A port of one connectionless endpoint (FI_EP_RDM) for all peers, and a second one that only reads.
///
/// A read from a dead peer never ends, and only closing its endpoint takes the program's buffer back. That
/// costs the other peers nothing, since their reads can be made again.
class ConnectionlessPort final : public FabricPort {
 public:
  ConnectionlessPort(PortOwner& owner, const Library& library, const fi_info& offer, MappingWatch* watch);
  ~ConnectionlessPort() override { prepare_to_close(); }

  std::size_t most_connections() const override { return processes_per_job; }
  std::unique_ptr<Connection> call(ConnectionOwner& owner, const PortAddress& callee,
                                   const Greeting& greeting) override;
  void poll(bool is_thorough) override;

 private:
  class Link;

  /// An endpoint, and the peers that it knows. efa allows only one endpoint for each table of addresses.
  class Endpoint {
   public:
    explicit Endpoint(Domain& domain);

    fid_ep& get() const { return *endpoint_; }
    /// Its endpoint is null if the provider refuses the address.
    Target target_at(const PortAddress& address);

   private:
    Owned<fid_av> table_;
    Owned<fid_ep> endpoint_;
    std::map<std::string, fi_addr_t> known_;
  };

  void on_keyless_packet(std::span<const std::byte> body) override;
  Target target_for_reads(const PortAddress& address);
  void close_reader();

  Endpoint main_;
  std::optional<Endpoint> reader_;
  bool can_read_ = true;
};

}  // namespace ductile::transport::fabric
