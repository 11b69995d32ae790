#include "launcher/network/tcp.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "os/interfaces.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

sockaddr_in as_socket_address(const std::string& host, std::uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  if (!host.empty() && ::inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1) {
    fail(ErrorClass::other, "'{}' is not an IPv4 address", host);
  }
  return address;
}

/// An accepted socket inherits these options. The keep-alive probes let `is_unanswered` work on an idle
/// connection.
os::Descriptor open_bound_socket(const std::string& host, bool is_listener) {
  os::Descriptor socket(
      os::check(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a socket"));
  const auto set = [&](int level, int option, int value) {
    os::check(::setsockopt(socket.get(), level, option, &value, sizeof value), "set up a socket");
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  // The kernel would give up after some minutes of silence. That is for --host-timeout to decide.
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, std::numeric_limits<int>::max());
  const sockaddr_in address = as_socket_address(host, 0);
  if (is_listener || !host.empty()) {
    os::check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              "bind a socket");
  }
  return socket;
}

}  // namespace

std::vector<std::string> addresses_of_interface(const std::string& name) {
  std::vector<std::string> addresses;
  std::string names;
  for (const os::Interface& interface : os::list_interfaces()) {
    names += (names.empty() ? "" : ", ") + interface.name;
    if (name.empty() ? !interface.is_loopback : interface.name == name) {
      addresses.push_back(interface.dotted_address());
    }
  }
  if (addresses.empty() && name.empty()) {
    fail(ErrorClass::other, "this host has no IPv4 address at which others could reach it");
  }
  if (addresses.empty()) {
    fail(ErrorClass::other, "there is no interface '{}' with an IPv4 address (--iface), but there are: {}",
         name, names);
  }
  return addresses;
}

void sort_nearest_first(std::vector<std::string>& addresses) {
  const std::vector<os::Interface> interfaces = os::list_interfaces();
  std::stable_partition(addresses.begin(), addresses.end(), [&](const std::string& text) {
    const in_addr_t address = as_socket_address(text, 0).sin_addr.s_addr;
    // An address that this host has too does not count: hosts often have a private bridge at one and the same
    // address.
    return std::ranges::any_of(interfaces, [&](const os::Interface& own) {
      return address != own.address.s_addr && ((address ^ own.address.s_addr) & own.mask.s_addr) == 0;
    });
  });
}

os::Descriptor listen_on_tcp(const std::string& address) {
  os::Descriptor listener = open_bound_socket(address, true);
  os::check(::listen(listener.get(), SOMAXCONN), "listen on a socket");
  return listener;
}

os::Descriptor accept_tcp(const os::Descriptor& listener) {
  return os::Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

os::Descriptor begin_connecting(const TcpAddress& address, const std::string& source) {
  os::Descriptor socket = open_bound_socket(source, false);
  const sockaddr_in target = as_socket_address(address.host, address.port);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) < 0 &&
      errno != EINPROGRESS) {
    os::fail_with_errno(fmt::format("connect to {}", address.host));
  }
  return socket;
}

TcpAddress own_end_of(const os::Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  os::check(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "name a socket");
  return {::inet_ntoa(address.sin_addr), ntohs(address.sin_port)};
}

bool is_unanswered(const os::Descriptor& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  os::check(::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size), "look at a socket");
  // The count of probes wraps after 255. A host that answers is heard at least every 2 minutes.
  constexpr std::uint32_t longest_gap_in_milliseconds = 200'000;
  return info.tcpi_retransmits > 0 || info.tcpi_probes > 0 ||
         (info.tcpi_state == TCP_ESTABLISHED &&
          std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) > longest_gap_in_milliseconds);
}

}  // namespace ductile::launcher
