#include "transport/fabric/packet_pool.hpp"

namespace ductile::transport::fabric {

WorkRequest& PacketPool::take(WorkRequest::Purpose purpose, fid_ep* endpoint) {
  if (free_.empty()) {
    auto slab = std::make_unique_for_overwrite<Slab>();
    int error = 0;
    Region region = domain_.try_register(*slab, FI_SEND | FI_RECV, endpoint, error);
    domain_.library().check(error, "lock memory, for which `ulimit -l` must allow 4 MiB");
    for (std::size_t index = packets_per_slab; index-- > 0;) {
      packets_.push_back({.room = std::span(*slab).subspan(index * largest_packet, packet_size_),
                          .descriptor = region.descriptor});
      free_.push_back(&packets_.back());
    }
    slabs_.push_back(std::move(slab));
    regions_.push_back(std::move(region));
  }
  WorkRequest& packet = *free_.back();
  free_.pop_back();
  packet.purpose = purpose;
  packet.size = 0;
  return packet;
}

}  // namespace ductile::transport::fabric
