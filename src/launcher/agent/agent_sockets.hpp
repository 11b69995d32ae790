#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "control/protocol/adoption.hpp"
#include "os/descriptor.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {

/// The sockets that must be open before an agent, or its reaper, is made.
struct AgentSockets {
  /// Listens under a new name.
  static AgentSockets open() {
    AgentSockets sockets{control::new_agent_socket()};
    sockets.listener = os::listen_locally(sockets.name, os::SocketKind::packets);
    if (!sockets.listener) {
      fail(ErrorClass::other, "the socket name '{}' is taken", sockets.name);
    }
    return sockets;
  }

  /// The socket to which the agent's ranks connect.
  std::string name;
  os::Descriptor listener;
  /// Only mpiexec's own agent holds the job's number.
  os::Descriptor number_claim;
  /// The process that was run without mpiexec and has started this launcher for itself, if there is one.
  std::optional<ProcessId> adopted;
  os::Descriptor adopted_arena;
};

}  // namespace ductile::launcher
