#pragma once

#include <memory>

#include "transport/fabric/mapping_watch.hpp"
#include "transport/fabric/offers.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport::fabric {

std::unique_ptr<Port> open_port(PortOwner& owner, const Library& library, const Offer& offer,
                                MappingWatch* watch);

/// One device of a network that libfabric drives.
class FabricBackend final : public Backend {
 public:
  /// It fails if libfabric does not offer that here.
  FabricBackend(NetworkId id, const FastNetwork& network, const FastNetwork::Device& device);

  NetworkId network() const override { return id_; }
  std::unique_ptr<Port> open_port(PortOwner& owner) override {
    return fabric::open_port(owner, library_, offer_, watch_.get());
  }

 private:
  NetworkId id_;
  Library library_;
  Offer offer_;
  std::unique_ptr<MappingWatch> watch_ = MappingWatch::try_start();
};

}  // namespace ductile::transport::fabric
