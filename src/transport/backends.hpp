#pragma once

#include <memory>
#include <string>

#include "base/fast_network.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport {

/// TCP at the address of the host's agent, for a job of so many processes.
std::shared_ptr<Backend> load_plain_backend(const std::string& address, std::size_t processes);

/// `turn` chooses among the network's devices. Loading libfabric may take a third of a second, or fail.
std::shared_ptr<Backend> load_fast_backend(const FastNetwork& network, std::size_t processes,
                                           std::size_t turn);

}  // namespace ductile::transport
