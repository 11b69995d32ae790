#include "transport/fabric/fabric_backend.hpp"

#include "base/error.hpp"
#include "transport/fabric/connected_port.hpp"
#include "transport/fabric/connectionless_port.hpp"

namespace ductile::transport::fabric {
namespace {

Offer find_offer(const Library& library, const FastNetwork& network, const FastNetwork::Device& device) {
  for (Offer& offer : list_offers(library, network.kind)) {
    if (offer.network.identity() == network.identity() && offer.network.devices.front() == device) {
      return std::move(offer);
    }
  }
  fail(ErrorClass::other,
       "this rank's libfabric does not offer {} on {} as that of the job's first program does",
       network.provider, device.name);
}

}  // namespace

std::unique_ptr<Port> open_port(PortOwner& owner, const Library& library, const Offer& offer,
                                MappingWatch* watch) {
  if (offer.network.kind == FastNetwork::Kind::connected) {
    return std::make_unique<ConnectedPort>(owner, library, *offer.info, watch);
  }
  return std::make_unique<ConnectionlessPort>(owner, library, *offer.info, watch);
}

FabricBackend::FabricBackend(NetworkId id, const FastNetwork& network, const FastNetwork::Device& device)
    : id_(id), offer_(find_offer(library_, network, device)) {}

}  // namespace ductile::transport::fabric
