#include "transport/backends.hpp"

#include <cstdlib>

#include "base/mix.hpp"
#include "base/variables.hpp"
#include "transport/fabric/fabric_backend.hpp"
#include "transport/tcp/tcp_port.hpp"

namespace ductile::transport {

std::shared_ptr<Backend> load_plain_backend(const std::string& address, std::size_t processes) {
  return std::make_shared<tcp::TcpBackend>(NetworkId{}, address, tcp::connection_limit_for(processes));
}

std::shared_ptr<Backend> load_fast_backend(const FastNetwork& network, std::size_t processes,
                                           std::size_t turn) {
  std::uint64_t id = 1 + number(network.kind);
  for (const char letter : network.provider + ' ' + network.subnet) {
    id = mix(id + letter);
  }
  const FastNetwork::Device& device = network.devices.at(turn % network.devices.size());
  if (network.kind == FastNetwork::Kind::sockets) {
    return std::make_shared<tcp::TcpBackend>(NetworkId{id}, device.address,
                                             tcp::connection_limit_for(processes));
  }
  // A restored process has the variable of the run that was saved, and libfabric would offer nothing else.
  if (variables::provider.value() != nullptr) {
    ::setenv(variables::provider.name, network.provider.c_str(), 1);
  }
  return std::make_shared<fabric::FabricBackend>(NetworkId{id}, network, device);
}

}  // namespace ductile::transport
