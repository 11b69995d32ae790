#pragma once

// What the calls of all three kinds of topology share.

#include <algorithm>
#include <numeric>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// The communicator's topology, which must be a T.
template <class T>
const T& topology_of(const Comm& comm) {
  if (comm.topology() == nullptr || comm.topology()->kind() != T::own_kind) {
    fail(ErrorClass::topology, "comm is {}, which has no {} topology", describe(comm), T::adjective);
  }
  return static_cast<const T&>(*comm.topology());
}

/// The first `size` ranks of `comm`, in their order. They are never reordered, since ranks that share a host
/// gain nothing from that.
inline Members first_members(const Comm& comm, Rank size) {
  if (size == comm.size()) {
    return comm.team().local;
  }
  std::vector<Rank> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  return select_members(*comm.team().local, ranks);
}

/// The caller's rank among those, or MPI_UNDEFINED.
inline Rank rank_among_first(const Comm& comm, Rank size) {
  return comm.rank() < size ? comm.rank() : constant::undefined;
}

/// Gives the program as many of the values as its array has room for.
inline void copy_what_fits(std::span<const int> values, std::span<int> room) {
  std::copy_n(values.begin(), std::min(values.size(), room.size()), room.begin());
}

inline void topo_test(const Comm& comm, int& status) {
  status = comm.topology() != nullptr ? comm.topology()->kind() : constant::undefined;
}

}  // namespace ductile::mpi
