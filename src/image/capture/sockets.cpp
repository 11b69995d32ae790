#include "image/capture/sockets.hpp"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <poll.h>
#include <sys/ioctl.h>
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

std::string_view spell_address(CaptureContext& context, SocketAddress address) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (address.storage.ss_family == AF_INET) {
    const auto& internet = reinterpret_cast<const sockaddr_in&>(address.storage);
    ::inet_ntop(AF_INET, &internet.sin_addr, host.data(), host.size());
    const ShortPath text("{}:{}", host.data(), ntohs(internet.sin_port));
    return internet.sin_port == 0 ? "" : context.copy_string(std::string_view(text));
  }
  if (address.storage.ss_family == AF_INET6) {
    const auto& internet = reinterpret_cast<const sockaddr_in6&>(address.storage);
    ::inet_ntop(AF_INET6, &internet.sin6_addr, host.data(), host.size());
    const ShortPath text("[{}]:{}", host.data(), ntohs(internet.sin6_port));
    return internet.sin6_port == 0 ? "" : context.copy_string(std::string_view(text));
  }
  if (address.storage.ss_family != AF_UNIX || address.is_nameless_and_local()) {
    return {};
  }
  // An abstract name starts with a zero byte, which is shown as '@'. The storage is longer than any path, so
  // a zero byte also ends the name.
  char* path = reinterpret_cast<char*>(&address.storage) + offsetof(sockaddr_un, sun_path);
  path[0] = path[0] == '\0' ? '@' : path[0];
  return context.copy_string(path);
}

}  // namespace

std::string_view own_name_of(CaptureContext& context, int socket) {
  return spell_address(context, {socket, ::getsockname});
}

std::string_view peer_name_of(CaptureContext& context, int socket) {
  return spell_address(context, {socket, ::getpeername});
}

bool is_nameless_and_local(int socket) {
  return SocketAddress(socket, ::getsockname).is_nameless_and_local();
}

std::optional<std::string_view> peek_into_socket(CaptureContext& context, int socket) {
  int size = 0;
  ::ioctl(socket, FIONREAD, &size);
  auto* contents = static_cast<char*>(context.saved_memory().allocate(size + 1, 1));
  iovec room{contents, static_cast<Bytes>(size)};
  msghdr waiting{.msg_iov = &room, .msg_iovlen = 1};
  const bool is_whole =
      size == 0 || (::recvmsg(socket, &waiting, MSG_PEEK | MSG_DONTWAIT) == size && waiting.msg_flags == 0);
  return is_whole ? std::optional(std::string_view(contents, room.iov_len)) : std::nullopt;
}

bool is_abandoned_pair(int socket) {
  pollfd state{.fd = socket};
  return SocketAddress(socket, ::getsockname).is_nameless_and_local() &&
         SocketAddress(socket, ::getpeername).is_nameless_and_local() && ::poll(&state, 1, 0) == 1 &&
         (state.revents & POLLHUP) != 0;
}

ino_t find_paired_socket(CaptureContext& context, int socket, ino_t inode) {
  const int kernel = SocketAddress(socket, ::getsockname).storage.ss_family == AF_UNIX
                         ? context.adopt(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG))
                         : -1;
  if (kernel < 0) {
    return 0;
  }
  struct {
    nlmsghdr header;
    unix_diag_req request;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_UNIX,
              .udiag_states = ~0U,
              .udiag_ino = static_cast<std::uint32_t>(inode),
              .udiag_show = UDIAG_SHOW_PEER,
              .udiag_cookie = {~0U, ~0U}}};
  struct {
    nlmsghdr header;
    unix_diag_msg socket;
    nlattr first_attribute;
    std::uint32_t peer;
  } answer{};
  const bool is_answered = ::send(kernel, &question, sizeof question, 0) > 0 &&
                           ::recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                           answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                           answer.first_attribute.nla_type == UNIX_DIAG_PEER;
  context.close(kernel);
  return is_answered ? answer.peer : 0;
}

}  // namespace ductile::image
