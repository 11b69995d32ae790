#pragma once

// One `getpwuid` or `getaddrinfo` can leave a process with a connection to a daemon of its host, and with
// that daemon's cache mapped. Neither is valid after a restart. They are restored as the daemon's exit would
// leave them, since its client library recovers from that:
//
// - A connection is restored hung up. The clients of SSSD and winbind poll before each request, and connect
//   again. Those of nscd, nslcd and systemd-userdb connect anew for each request.
// - A cache is restored as an unlinked copy. SSSD's client drops a cache that has no links.
// - The copy of nscd's cache says that nscd has stopped, and so glibc asks for a new one.

#include <cstddef>
#include <span>
#include <string_view>

namespace ductile::image {

bool is_name_service_socket(std::string_view peer_path);
bool is_name_service_cache(std::string_view path);

/// If `path` is a cache of nscd, marks it as abandoned in `start`, which is a copy of its first bytes.
void expire_name_service_cache(std::string_view path, std::span<std::byte> start);

}  // namespace ductile::image
