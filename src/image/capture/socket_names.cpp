#include "image/capture/socket_names.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace ductile::image {
namespace {

struct SocketAddress {
  SocketAddress(int socket, decltype(::getsockname)* ask) {
    if (ask(socket, reinterpret_cast<sockaddr*>(&storage), &size) != 0) {
      storage.ss_family = AF_UNSPEC;
    }
  }

  bool is_nameless_and_local() const {
    return storage.ss_family == AF_UNIX && size == sizeof storage.ss_family;
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

std::string_view spell_address(Workshop& workshop, SocketAddress address) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (address.storage.ss_family == AF_INET) {
    const auto& internet = reinterpret_cast<const sockaddr_in&>(address.storage);
    ::inet_ntop(AF_INET, &internet.sin_addr, host.data(), host.size());
    const ShortPath text("{}:{}", host.data(), ntohs(internet.sin_port));
    return internet.sin_port == 0 ? "" : workshop.keep(std::string_view(text));
  }
  if (address.storage.ss_family == AF_INET6) {
    const auto& internet = reinterpret_cast<const sockaddr_in6&>(address.storage);
    ::inet_ntop(AF_INET6, &internet.sin6_addr, host.data(), host.size());
    const ShortPath text("[{}]:{}", host.data(), ntohs(internet.sin6_port));
    return internet.sin6_port == 0 ? "" : workshop.keep(std::string_view(text));
  }
  if (address.storage.ss_family != AF_UNIX || address.is_nameless_and_local()) {
    return {};
  }
  // An abstract name starts with a zero byte. The storage is longer than any path, so one follows it too.
  char* path = reinterpret_cast<char*>(&address.storage) + offsetof(sockaddr_un, sun_path);
  path[0] = path[0] == '\0' ? '@' : path[0];
  return workshop.keep(path);
}

}  // namespace

std::string_view own_name_of(Workshop& workshop, int socket) {
  return spell_address(workshop, {socket, ::getsockname});
}

std::string_view peer_name_of(Workshop& workshop, int socket) {
  return spell_address(workshop, {socket, ::getpeername});
}

bool is_abandoned_pair(int socket) {
  pollfd state{.fd = socket};
  return SocketAddress(socket, ::getsockname).is_nameless_and_local() &&
         SocketAddress(socket, ::getpeername).is_nameless_and_local() && ::poll(&state, 1, 0) == 1 &&
         (state.revents & POLLHUP) != 0;
}

}  // namespace ductile::image
