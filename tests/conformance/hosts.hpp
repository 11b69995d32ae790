#pragma once

// For the cases whose outcome depends on which ranks share a host.

#include "harness.hpp"

namespace conformance {

/// The ranks of a world that are on this one's host, as a world of their own.
struct HostWorld : World {
  explicit HostWorld(const World& world) : World{} {
    OK(MPI_Comm_split_type(world.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm));
    OK(MPI_Comm_rank(comm, &rank));
    OK(MPI_Comm_size(comm, &size));
  }
  HostWorld(const HostWorld&) = delete;
  ~HostWorld() { OK(MPI_Comm_free(&comm)); }
};

inline bool is_on_one_host(const World& world) {
  return HostWorld(world).size == world.size;
}

/// Identifies the caller's host by the lowest rank on it.
inline int host_of(const World& world) {
  int lowest = world.rank;
  OK(MPI_Bcast(&lowest, 1, MPI_INT, 0, HostWorld(world).comm));
  return lowest;
}

}  // namespace conformance
