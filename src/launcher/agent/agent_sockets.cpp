#include "launcher/agent/agent_sockets.hpp"

#include "base/error.hpp"
#include "control/protocol/adoption.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {

AgentSockets AgentSockets::open() {
  AgentSockets sockets{control::new_agent_socket()};
  sockets.listener = os::listen_locally(sockets.name, os::SocketKind::packets);
  if (!sockets.listener) {
    fail(ErrorClass::other, "the socket name '{}' is taken", sockets.name);
  }
  return sockets;
}

}  // namespace ductile::launcher
