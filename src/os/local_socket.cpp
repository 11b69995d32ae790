#include "os/local_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "os/own_sockets.hpp"
#include "os/random.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name)
      : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size())) {
    if (name.size() > max_socket_name) {
      fail(ErrorClass::other, "the socket name '{}' is longer than {} bytes", name, max_socket_name);
    }
    address_.sun_family = AF_UNIX;
    name.copy(&address_.sun_path[1], name.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_;
};

/// Room for the control data that carries one descriptor.
struct alignas(cmsghdr) DescriptorControlData {
  std::array<std::byte, CMSG_SPACE(sizeof(int))> bytes{};

  void attach_to(msghdr& message) {
    message.msg_control = bytes.data();
    message.msg_controllen = bytes.size();
  }
};

int type_of(SocketKind kind) {
  return kind == SocketKind::packets ? SOCK_SEQPACKET : SOCK_STREAM;
}

Descriptor open_socket(SocketKind kind, int flags) {
  return Descriptor(check(::socket(AF_UNIX, type_of(kind) | SOCK_CLOEXEC | flags, 0), "open a socket"));
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a socket's peer");
  return peer;
}

bool is_own_user(const Descriptor& socket) {
  return peer_of(socket).uid == ::geteuid();
}

/// An alias is a name, this character, and random letters.
constexpr char alias_mark = '\x1f';

std::string make_alias(std::string_view name) {
  constexpr Bytes most_letters = 12;
  std::string alias = std::string(name) + alias_mark;
  const Bytes size = std::min(alias.size() + most_letters, max_socket_name);
  while (alias.size() < size) {
    alias += static_cast<char>('!' + random_number() % ('~' - '!' + 1));
  }
  return alias;
}

std::string_view without_alias(std::string_view held) {
  return held.substr(0, held.find(alias_mark));
}

/// The address, other than `except`, at which this user holds the name or an alias of it.
std::optional<AbstractAddress> find_holder(std::string_view name, SocketKind kind,
                                           std::string_view except = {}) {
  std::optional<AbstractAddress> found;
  for_each_own_socket_name(type_of(kind), name, [&](std::string_view held) {
    if (without_alias(held) == name && held != except && held.size() <= max_socket_name) {
      found.emplace(held);
    }
  });
  return found;
}

/// Empty if the address is in use.
Descriptor try_to_bind(const AbstractAddress& address, SocketKind kind) {
  Descriptor socket = open_socket(kind, SOCK_NONBLOCK);
  if (::bind(socket.get(), address.get(), address.size()) == 0) {
    return socket;
  }
  if (errno != EADDRINUSE) {
    fail_with_errno("name a socket");
  }
  return {};
}

/// Returns nullopt if the listener's queue stays full for `timeout`, which is under a second. Returns an
/// empty descriptor if no process of this user listens there.
std::optional<Descriptor> try_to_connect(const AbstractAddress& address, SocketKind kind,
                                         Nanoseconds timeout) {
  Descriptor socket = open_socket(kind, timeout == 0 ? SOCK_NONBLOCK : 0);
  const auto limit_waits = [&](Nanoseconds limit) {
    const timeval time{.tv_usec = limit / microsecond};
    check(::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time), "set up a socket");
  };
  limit_waits(timeout);
  if (::connect(socket.get(), address.get(), address.size()) < 0) {
    if (errno == EAGAIN || errno == EINTR) {
      return std::nullopt;
    }
    if (errno != ECONNREFUSED) {
      fail_with_errno("connect to a socket");
    }
    return Descriptor();
  }
  limit_waits(0);
  check(::fcntl(socket.get(), F_SETFL, 0), "set up a socket");
  return is_own_user(socket) ? std::move(socket) : Descriptor();
}

IoStatus status_of(ssize_t result, std::string_view action) {
  if (result > 0) {
    return IoStatus::done;
  }
  if (result == 0 || errno == EPIPE || errno == ECONNRESET) {
    return IoStatus::closed;
  }
  if (errno == EAGAIN) {
    return IoStatus::would_block;
  }
  fail_with_errno(action);
}

IoResult result_of(ssize_t result, std::string_view action) {
  return {status_of(result, action), result > 0 ? static_cast<Bytes>(result) : 0};
}

Descriptor take_enclosed(msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
    return {};
  }
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor(number);
}

/// A peer that closed with packets unread makes the kernel report a reset once, ahead of the packets that it
/// had sent. Those still count.
template <class Call>
ssize_t retry_past_reset(Call receive) {
  const ssize_t result = retry_interrupted(receive);
  return result < 0 && errno == ECONNRESET ? retry_interrupted(receive) : result;
}

}  // namespace

Descriptor claim_local_name(std::string_view name, SocketKind kind) {
  constexpr int most_attempts = 100;
  std::string wanted(name);
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Descriptor claim = try_to_bind(AbstractAddress(wanted), kind);
    if (claim && !find_holder(name, kind, wanted)) {
      return claim;
    }
    if (claim) {
      // Two processes that claim one name at once, under different aliases, may both step back. After a
      // random pause the quicker one gets it.
      claim = {};
      ::usleep(random_number() % 2000);
    }
    if (find_holder(name, kind)) {
      break;
    }
    wanted = make_alias(name);
  }
  return {};
}

void start_listening(const Descriptor& claim) {
  check(::listen(claim.get(), SOMAXCONN), "listen on a socket");
}

Descriptor listen_locally(std::string_view name, SocketKind kind) {
  Descriptor listener = claim_local_name(name, kind);
  if (listener) {
    start_listening(listener);
  }
  return listener;
}

Descriptor accept_locally(const Descriptor& listener) {
  // A flood of connections from other users must not keep the caller from its other work.
  constexpr int most_strangers = 64;
  for (int strangers = 0; strangers < most_strangers; ++strangers) {
    const int number = retry_interrupted(
        [&] { return ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
    if (number < 0 && errno == EAGAIN) {
      break;
    }
    Descriptor connection(check(number, "accept a connection"));
    if (is_own_user(connection)) {
      return connection;
    }
  }
  return {};
}

std::optional<Descriptor> connect_locally_by(Nanoseconds deadline, std::string_view name, SocketKind kind) {
  // Do not wait at the plain name yet: another user may hold it.
  if (std::optional<Descriptor> socket = try_to_connect(AbstractAddress(name), kind, 0); socket && *socket) {
    return socket;
  }
  while (const std::optional<AbstractAddress> holder = find_holder(name, kind)) {
    if (std::optional<Descriptor> socket = try_to_connect(*holder, kind, 100 * millisecond);
        socket || now() >= deadline) {
      return socket;
    }
  }
  return Descriptor();
}

Descriptor connect_locally(std::string_view name, SocketKind kind) {
  return connect_locally_by(never, name, kind).value_or(Descriptor());
}

std::array<Descriptor, 2> open_packet_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "open a pair of sockets");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<std::string> list_local_names(const std::string& prefix, SocketKind kind) {
  std::set<std::string> names;
  for_each_own_socket_name(type_of(kind), prefix, [&](std::string_view held) {
    names.emplace(without_alias(held.substr(prefix.size())));
  });
  return {names.begin(), names.end()};
}

std::string peer_name(const Descriptor& socket) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  check(::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&address), &size),
        "identify a socket's peer");
  return {&address.sun_path[1], size - offsetof(sockaddr_un, sun_path) - 1};
}

pid_t peer_pid(const Descriptor& socket) {
  return peer_of(socket).pid;
}

IoStatus send_packet(const Descriptor& socket, std::span<const std::byte> bytes, const Descriptor* enclosed) {
  iovec part{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  DescriptorControlData control;
  if (enclosed != nullptr) {
    control.attach_to(message);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof(int));
    const int number = enclosed->get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
  }
  return status_of(retry_interrupted([&] { return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL); }),
                   "send a control message");
}

IoStatus receive_packet(const Descriptor& socket, Packet& packet) {
  const ssize_t size =
      retry_past_reset([&] { return ::recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC); });
  if (size <= 0) {
    return status_of(size, "receive a control message");
  }
  if (static_cast<Bytes>(size) > max_packet) {
    return IoStatus::closed;
  }
  packet.bytes.resize(static_cast<Bytes>(size));
  iovec part{packet.bytes.data(), packet.bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  DescriptorControlData control;
  control.attach_to(message);
  const auto receive = [&] { return ::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC); };
  const ssize_t result = retry_past_reset(receive);
  packet.enclosed = result > 0 ? take_enclosed(message) : Descriptor();
  return status_of(result, "receive a control message");
}

IoResult send_some(const Descriptor& socket, std::span<const std::byte> bytes) {
  return result_of(::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL),
                   "write to a socket");
}

IoResult receive_some(const Descriptor& socket, std::span<std::byte> room) {
  return result_of(::recv(socket.get(), room.data(), room.size(), MSG_DONTWAIT), "read from a socket");
}

}  // namespace ductile::os
