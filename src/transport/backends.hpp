#pragma once

#include <memory>
#include <string>

#include "transport/remote/backend.hpp"

namespace ductile::transport {

/// Chooses the back end for the network in which this host has `address`, and loads its library. That may
/// take a third of a second. It fails if there is none.
std::shared_ptr<const Backend> load_backend(const std::string& address);

}  // namespace ductile::transport
