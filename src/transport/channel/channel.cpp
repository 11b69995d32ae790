#include "transport/channel/channel.hpp"

#include "base/copy_bytes.hpp"

namespace ductile::transport {

std::optional<Bytes> FrameSender::write(const FrameHeader& header, std::span<const std::byte> payload) {
  const auto room = reserve(payload.size());
  if (!room) {
    return std::nullopt;
  }
  copy_bytes(room->data(), payload.data(), room->size());
  commit(header);
  return room->size();
}

}  // namespace ductile::transport
