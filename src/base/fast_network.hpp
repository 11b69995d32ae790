#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace ductile {

/// A network that a host has beside the one by which its agent reaches mpiexec.
struct FastNetwork {
  /// TCP sockets, or one of libfabric's two kinds of endpoint.
  enum class Kind : std::uint8_t { sockets, connected, connectionless };

  struct Device {
    std::string name;
    /// Empty unless the network has IPv4 addresses.
    std::string address;

    bool operator==(const Device&) const = default;
  };

  Kind kind{};
  /// As libfabric spells it.
  std::string provider;
  /// As "10.1.0.0/16", or else libfabric's name for the fabric.
  std::string subnet;
  /// The host's ranks take them in turn.
  std::vector<Device> devices;
  /// 0 if it is not known.
  std::uint64_t bits_per_second = 0;

  /// Equal on all hosts that have the same network.
  auto identity() const { return std::tie(kind, provider, subnet); }
  bool operator==(const FastNetwork&) const = default;
};

}  // namespace ductile
