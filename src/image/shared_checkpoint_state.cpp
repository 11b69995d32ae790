#include "image/shared_checkpoint_state.hpp"

#include <poll.h>

#include "image/checksum.hpp"
#include "os/futex.hpp"

namespace ductile::image {

SharedCheckpointState::SharedCheckpointState(const os::Descriptor& file, int socket) : socket_(socket) {
  os::grow_memory_file(file, sizeof(Layout));
  mapping_ = os::Mapping(file, 0, sizeof(Layout));
}

void SharedCheckpointState::announce(Stage stage) {
  layout().stage = number(stage);
  os::futex_wake(layout().stage, ~0U);
}

SharedCheckpointState::Stage SharedCheckpointState::wait_beyond(Stage present) const {
  while (stage() == present) {
    os::futex_wait(layout().stage, number(present), ~0U, os::now() + os::second);
    if (pollfd end{.fd = socket_, .events = POLLRDHUP}; ::poll(&end, 1, 0) > 0) {
      return Stage::over;
    }
  }
  return stage();
}

bool SharedCheckpointState::claim(const MemoryObject& object, std::uint64_t offset, std::uint64_t size) {
  constexpr std::uint64_t most_probes = 64;
  const std::array part{object.device, object.inode, offset, size};
  const std::uint64_t key = checksum(std::as_bytes(std::span(part))) | 1;
  auto& claims = layout().claims;
  for (std::uint64_t probe = 0; probe < most_probes; ++probe) {
    std::uint64_t found = 0;
    if (claims[((key >> 1) + probe) % claims.size()].compare_exchange_strong(found, key)) {
      return true;
    }
    if (found == key) {
      return false;
    }
  }
  return true;
}

}  // namespace ductile::image
