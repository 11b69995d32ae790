#pragma once

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

inline RankReport receiving_from(std::uint32_t peer, os::Nanoseconds time = 2 * os::second) {
  return {"n1", 4711, "running", control::Waiting{"MPI_Recv", ProcessId{peer}, 7, time}};
}

inline RankReport computing() {
  return {"n2", 4712, "running"};
}

}  // namespace ductile::launcher
