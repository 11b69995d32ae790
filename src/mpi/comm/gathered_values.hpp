#pragma once

// How the ranks of a communicator learn what the others have passed to a call.

#include <span>
#include <type_traits>
#include <vector>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

template <class T>
std::span<std::byte> bytes_of_value(T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be sent uninitialised");
  return std::as_writable_bytes(std::span(&value, 1));
}

/// A value from each rank of the local and of the remote group. The constructor is collective.
template <class T>
struct GatheredValues {
  GatheredValues(Comm& comm, T mine) : local(comm.size()), remote(comm.is_inter() ? comm.peers().size() : 0) {
    const collective::Blocking all = comm.collectives();
    if (comm.is_inter()) {
      all.allgather(bytes_of_value(mine), std::as_writable_bytes(std::span(remote)));
    }
    (comm.is_inter() ? all.within_side() : all)
        .allgather(bytes_of_value(mine), std::as_writable_bytes(std::span(local)));
  }

  std::vector<T> local;
  /// Empty for an intracommunicator.
  std::vector<T> remote;
};

/// Collective. Fails at every rank if `check` fails at any, so that none is left waiting for it.
void check_together(Comm& comm, FunctionRef<void()> check);

}  // namespace ductile::mpi
