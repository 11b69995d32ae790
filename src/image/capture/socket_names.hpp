#pragma once

#include <string_view>

#include "image/workshop.hpp"

namespace ductile::image {

/// The path, or the address and port, of a socket's own end and of its peer. Each is empty if there is none.
std::string_view own_name_of(Workshop& workshop, int socket);
std::string_view peer_name_of(Workshop& workshop, int socket);

/// Whether this is one end of a stream from `socketpair` whose other end has been closed.
bool is_abandoned_pair(int socket);

}  // namespace ductile::image
