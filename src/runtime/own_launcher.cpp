#include "runtime/own_launcher.hpp"

#include "base/error.hpp"
#include "control/protocol/adoption.hpp"
#include "os/local_socket.hpp"
#include "runtime/own_commands.hpp"

namespace ductile::runtime {

AgentLink start_own_launcher(const control::NumberClaim& claim, const os::Descriptor& arena) {
  const std::string socket = control::new_agent_socket();
  os::Descriptor listener = os::listen_locally(socket, os::SocketKind::packets);
  AgentLink link(socket);
  start_detached({path_of_command("mpiexec"), "--adopt", std::to_string(number(claim.number)), socket},
                 {listener.get(), arena.get(), claim.socket.get()});
  listener = {};
  link.send(control::Hello{.process = first_process_of(claim.number)});
  if (const auto answer = link.receive();
      !answer || !std::holds_alternative<control::Welcome>(answer->message)) {
    fail(ErrorClass::other, "this call needs mpiexec, and {} has not taken the process on",
         path_of_command("mpiexec"));
  }
  return link;
}

}  // namespace ductile::runtime
