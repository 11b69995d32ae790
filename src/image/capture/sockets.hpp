#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "image/capture_context.hpp"

namespace ductile::image {

/// The path, or the address and port, of a socket's own end and of its peer. Each is empty if there is none.
std::string_view own_name_of(CaptureContext& context, int socket);
std::string_view peer_name_of(CaptureContext& context, int socket);

bool is_nameless_and_local(int socket);

/// Copies the socket's unread bytes into saved memory without consuming them. Gives nothing if it cannot get
/// all.
std::optional<std::string_view> peek_into_socket(CaptureContext& context, int socket);

/// Whether this is one end of a stream from `socketpair` whose other end has been closed.
bool is_abandoned_pair(int socket);

/// The inode of the other end if this is a connected local socket, and otherwise 0.
ino_t find_paired_socket(CaptureContext& context, int socket, ino_t inode);

}  // namespace ductile::image
