#pragma once

#include <vector>

#include "base/fast_network.hpp"
#include "transport/fabric/library.hpp"

namespace ductile::transport::fabric {

/// One way to use one device.
struct Offer {
  /// Lists only this offer's device.
  FastNetwork network;
  OwnedInfo info;
};

/// What libfabric has of that kind that Ductile can use, under FI_PROVIDER. Those with RMA come first.
std::vector<Offer> list_offers(const Library& library, FastNetwork::Kind kind);

}  // namespace ductile::transport::fabric
