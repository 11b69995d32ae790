#include "transport/backends.hpp"

#include "transport/fabric/connected_backend.hpp"

namespace ductile::transport {

std::shared_ptr<const Backend> load_backend(const std::string& address) {
  return std::make_shared<const fabric::ConnectedBackend>(address);
}

}  // namespace ductile::transport
