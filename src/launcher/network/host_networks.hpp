#pragma once

#include <string>
#include <vector>

#include "base/fast_network.hpp"

namespace ductile::launcher {

/// What the user has said about the network.
struct NetworkWishes {
  /// The values of --iface, FI_PROVIDER and DUCTILE_FABRIC_ENDPOINTS.
  std::string interface;
  std::string provider;
  std::string endpoint_kind;

  /// Whether libfabric has no part in it, and whether plain TCP will not do.
  bool is_for_sockets() const;
  bool needs_libfabric() const;
};

/// What a host can use.
struct HostNetworks {
  /// The interface by which its agent reaches mpiexec.
  FastNetwork plain;
  std::vector<FastNetwork> others;
  /// The name of one of its RDMA devices, if it has any.
  std::string rdma_device;
  /// Why libfabric could not be used for something that it was wanted for.
  std::string complaint;
};

/// Whether the provider drives a device of its own. Such a one is used unasked.
bool is_for_rdma(const FastNetwork& network);
/// Lower for the provider to prefer.
int preference_for(const FastNetwork& network);

/// All but what libfabric offers. `address` is the agent's.
HostNetworks survey_without_libfabric(const std::string& address);

/// The process `ductile survey`, which prints what libfabric offers. Loading that is slow, and opens devices.
int run_network_survey();
/// Adds what that process has printed. It returns false if that is not whole.
bool try_add_survey(const std::string& output, HostNetworks& networks);

}  // namespace ductile::launcher
