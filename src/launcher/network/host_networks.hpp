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

  /// Whether the user has asked for plain TCP without libfabric, and whether the user has ruled plain TCP
  /// out.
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

/// Whether the provider drives an RDMA device. Such a provider is used by default.
bool is_for_rdma(const FastNetwork& network);
/// Lower for the provider to prefer.
int preference_for(const FastNetwork& network);

/// Lists the host's networks, except those that libfabric offers. `address` is the agent's.
HostNetworks survey_without_libfabric(const std::string& address);

/// The command `ductile survey`, which prints what libfabric offers. It is a process of its own, since
/// loading libfabric is slow and opens devices.
int run_network_survey();
/// Adds the networks that `ductile survey` has printed. Returns false if its output is incomplete.
bool try_add_survey(const std::string& output, HostNetworks& networks);

}  // namespace ductile::launcher
