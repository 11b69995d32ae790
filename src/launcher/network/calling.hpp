#pragma once

// Making a connection to a SecureListener. These functions run the event loop until they have a result.

#include <memory>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "launcher/network/secure_channel.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {

/// Fails if the channel does, or if the other host does not answer.
std::string await_message(EventLoop& loop, SecureChannel& channel);

struct Callee {
  /// The addresses of its host.
  std::vector<std::string> addresses;
  std::uint16_t port = 0;
  Secret secret;
  /// The address to call from. It is empty for any.
  std::string source;
};

struct Call {
  std::unique_ptr<SecureChannel> channel;
  std::string address;
};

/// Tries the addresses, the nearest first, until one has answered the hello with a message.
Call call_mpiexec(EventLoop& loop, Callee callee,
                  FunctionRef<std::vector<std::byte>(const SecureChannel&)> make_hello);

}  // namespace ductile::launcher
