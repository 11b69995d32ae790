#include "transport/remote/format.hpp"

#include <string_view>

#include "transport/channel/build_mark.hpp"

namespace ductile::transport {

Build this_build() {
  Build build{};
  std::string_view(build_mark()).copy(build.data(), build.size());
  return build;
}

}  // namespace ductile::transport
