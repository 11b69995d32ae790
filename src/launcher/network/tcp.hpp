#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

// Nonblocking TCP sockets over IPv4. Addresses are dotted numbers.
namespace ductile::launcher {

struct TcpAddress {
  std::string host;
  std::uint16_t port = 0;
};

/// The addresses of the named interface, or of all but the loopback if the name is empty. Fails if there are
/// none.
std::vector<std::string> addresses_of_interface(const std::string& name);
/// Puts the addresses first that are in one of this host's own subnets.
void sort_nearest_first(std::vector<std::string>& addresses);

/// Listens on a free port. An empty address means all interfaces.
os::Descriptor listen_on_tcp(const std::string& address);
/// Empty if no connection is waiting, or none can be taken now.
os::Descriptor accept_tcp(const os::Descriptor& listener);
/// Returns at once: the socket's first read or write tells if connecting has failed. A `source` is the local
/// address to connect from.
os::Descriptor begin_connecting(const TcpAddress& address, const std::string& source = {});

TcpAddress own_end_of(const os::Descriptor& socket);

/// Whether the kernel is retransmitting because the other host does not answer. A process there that merely
/// does not read makes no difference.
bool is_unanswered(const os::Descriptor& socket);

}  // namespace ductile::launcher
