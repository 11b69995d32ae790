#pragma once

// One `getpwuid` or `getaddrinfo` can leave a process with a connection to a daemon of its host, and with
// that daemon's cache mapped. Neither means anything after a restart. They return in the state in which the
// daemon's exit would leave them, from which its client library recovers:
//
// - A connection returns hung up. The clients of SSSD and winbind poll before each request, and connect
// again.
//   Those of nscd, nslcd and systemd-userdb connect anew for each request.
// - A cache returns as a copy without a name. SSSD's client drops a cache that has no links.
// - The copy of nscd's cache says that nscd has stopped, and so glibc asks for a new one.

#include <cstddef>
#include <span>
#include <string_view>

namespace ductile::image {

bool is_name_service_socket(std::string_view peer_path);
bool is_name_service_cache(std::string_view path);

/// If `path` is a cache of nscd, marks this copy of its start as abandoned.
void expire_name_service_cache(std::string_view path, std::span<std::byte> start);

}  // namespace ductile::image
