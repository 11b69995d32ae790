#include "control/protocol/link_packets.hpp"

#include <cstring>

#include "base/wire.hpp"
#include "os/shared_memory.hpp"

namespace ductile::control {
namespace {

void require_within_limit(Bytes size) {
  if (size > max_link_message) {
    fail(ErrorClass::no_mem, "it takes {} bytes to describe to mpiexec, and the limit is {}", size,
         max_link_message);
  }
}

template <class Message>
os::Packet pack_any(const Message& message) {
  std::vector<std::byte> bytes = wire::encode(message);
  if (bytes.size() <= os::max_packet) {
    return {std::move(bytes)};
  }
  require_within_limit(bytes.size());
  os::Descriptor file = os::create_memory_file("ductile-message");
  os::grow_memory_file(file, bytes.size());
  std::memcpy(os::Mapping(file, 0, bytes.size()).data(), bytes.data(), bytes.size());
  return {wire::encode(Message{Outsize{}}), std::move(file)};
}

template <class Message>
Message unpack_any(const os::Packet& packet) {
  auto message = wire::decode<Message>(packet.bytes);
  if (!std::holds_alternative<Outsize>(message)) {
    return message;
  }
  const Bytes size = os::size_of_file(packet.enclosed);
  require_within_limit(size);
  return wire::decode<Message>({os::Mapping(packet.enclosed, 0, size).data(), size});
}

}  // namespace

os::Packet pack(const FromRank& message) {
  return pack_any(message);
}

os::Packet pack(const ToRank& message) {
  return pack_any(message);
}

FromRank unpack_from_rank(const os::Packet& packet) {
  return unpack_any<FromRank>(packet);
}

ToRank unpack_to_rank(const os::Packet& packet) {
  return unpack_any<ToRank>(packet);
}

std::optional<Delivery> receive_from_agent(const os::Descriptor& socket) {
  os::Packet packet;
  if (os::receive_packet(socket, packet) != os::IoStatus::done) {
    return std::nullopt;
  }
  ToRank message = unpack_to_rank(packet);
  const bool is_arena_due = attachment_in(message) != nullptr &&
                            std::holds_alternative<Outsize>(wire::decode<ToRank>(packet.bytes));
  if (is_arena_due && os::receive_packet(socket, packet) != os::IoStatus::done) {
    return std::nullopt;
  }
  return Delivery{std::move(message), std::move(packet.enclosed)};
}

}  // namespace ductile::control
