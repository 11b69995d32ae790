#pragma once

#include "transport/fabric/connected_channels.hpp"

namespace ductile::transport::fabric {

/// The back end for libfabric's connected endpoints (FI_EP_MSG), which the providers tcp and verbs offer.
class ConnectedBackend final : public Backend {
 public:
  explicit ConnectedBackend(const std::string& address) : provider_(address) {}

  std::unique_ptr<RemoteChannels> open_channels(RemoteAccess& access, Address self, SinkDirectory& sinks,
                                                std::atomic<os::Nanoseconds>& due) const override {
    return std::make_unique<ConnectedChannels>(provider_, access, self, sinks, due);
  }

 private:
  Provider provider_;
};

}  // namespace ductile::transport::fabric
