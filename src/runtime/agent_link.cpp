#include "runtime/agent_link.hpp"

#include "base/error.hpp"
#include "control/protocol/tasks.hpp"

namespace ductile::runtime {

AgentLink::AgentLink(std::string name)
    : name_(std::move(name)), socket_(os::connect_locally(name_, os::SocketKind::packets)) {
  if (!socket_) {
    fail(ErrorClass::other,
         "the mpiexec that started this process cannot be reached: it has ended, or it runs as another user "
         "or "
         "in another network namespace. To run the program on its own, unset {}",
         agent_variable);
  }
}

void AgentLink::send(const control::FromRank& message, const os::Descriptor* enclosed) const {
  const os::Packet packet = control::pack(message);
  os::send_packet(socket_, packet.bytes, packet.enclosed ? &packet.enclosed : enclosed);
}

os::Descriptor AgentLink::open_peer_file(const control::OpenPeerFile& wanted) const {
  // After a restart the socket leads to another agent than the one of `name`.
  const AgentLink aside(os::peer_name(socket_));
  aside.send(wanted);
  std::optional<Incoming> answer = aside.receive();
  return answer ? std::move(answer->enclosed) : os::Descriptor();
}

std::optional<AgentLink::Incoming> AgentLink::receive() const {
  return control::receive_from_agent(socket_);
}

std::shared_ptr<transport::Network> make_network(const AgentLink* link, ProcessId process,
                                                 const control::Attachment& attachment,
                                                 os::Descriptor arena) {
  std::optional<std::string> stream_name;
  if (attachment.medium == control::Medium::byte_stream) {
    stream_name = fmt::format("{}/{}", link->name(), number(attachment.generation));
  }
  auto network = std::make_shared<transport::Network>(std::move(arena), process, std::move(stream_name));
  if (link != nullptr) {
    network->own_memory().set_launcher(control::find_ancestor_of_ranks(os::peer_pid(link->socket())));
  }
  return network;
}

}  // namespace ductile::runtime
