#pragma once

// Unix-domain sockets between processes of one user. Their names are in the abstract name space, so no file
// is left behind when a process is killed. That name space has no permissions: both ends check the other's
// user instead. If another user holds a name, the socket gets an alias with a random ending, which these
// functions find by the name. So each user has names of their own.

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::os {

enum class SocketKind { packets, stream };

inline constexpr Bytes max_socket_name = 107;
inline constexpr Bytes max_packet = 64 * kibibyte;

/// A nonblocking socket that holds the name and refuses connections, or an empty descriptor if this user
/// holds it already.
Descriptor claim_local_name(std::string_view name, SocketKind kind);
void start_listening(const Descriptor& claim);
/// Claims the name, and starts listening if that has succeeded.
Descriptor listen_locally(std::string_view name, SocketKind kind);

/// The next connection from this user, nonblocking, or an empty descriptor if none is waiting. It may be
/// empty too after many from other users, and the listener then stays readable.
Descriptor accept_locally(const Descriptor& listener);

/// A blocking connection, or an empty descriptor if no process of this user listens on that name.
Descriptor connect_locally(std::string_view name, SocketKind kind);
/// Like connect_locally, but returns nullopt if the listener's queue is still full at the deadline. Any user
/// can fill the queue of a process that is stopped.
std::optional<Descriptor> connect_locally_by(Nanoseconds deadline, std::string_view name, SocketKind kind);

/// The two ends of a blocking connection for packets.
std::array<Descriptor, 2> open_packet_pair();

/// What follows `prefix` in this user's names that start with it.
std::vector<std::string> list_local_names(const std::string& prefix, SocketKind kind);

pid_t peer_pid(const Descriptor& socket);
/// The name to which the socket has connected.
std::string peer_name(const Descriptor& socket);

enum class IoStatus { done, would_block, closed };

struct Packet {
  std::vector<std::byte> bytes;
  /// A descriptor that travelled with the bytes, if any.
  Descriptor enclosed;
};

/// Sends one packet, which must not be empty, and with it a copy of `enclosed` if that is given.
IoStatus send_packet(const Descriptor& socket, std::span<const std::byte> bytes,
                     const Descriptor* enclosed = nullptr);

/// Receives one packet. An oversized one counts as the end of the connection.
IoStatus receive_packet(const Descriptor& socket, Packet& packet);

struct IoResult {
  IoStatus outcome;
  Bytes bytes;
};

/// These two never block, and may move fewer bytes than they were offered.
IoResult send_some(const Descriptor& socket, std::span<const std::byte> bytes);
IoResult receive_some(const Descriptor& socket, std::span<std::byte> room);

}  // namespace ductile::os
