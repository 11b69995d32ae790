#pragma once

#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {

inline bool try_send_at_once(Comm& comm, const Destination& destination, const datatype::Buffer& buffer) {
  if (destination.is_nobody) {
    return false;
  }
  const messaging::Access endpoint(comm.endpoint());
  comm.remember_peer(endpoint, destination.rank, destination.address);
  return endpoint->try_send(destination.address, destination.envelope, buffer);
}

/// Sends what could not be sent at once, and waits.
void send_and_wait(Comm& comm, const Destination& destination, const datatype::Buffer& buffer,
                   messaging::SendMode mode);

inline void send(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  const Destination destination(comm, dest, tag);
  if (!try_send_at_once(comm, destination, buffer)) [[unlikely]] {
    send_and_wait(comm, destination, buffer, messaging::SendMode::standard);
  }
}

void ssend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm);
void bsend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm);

using NonblockingSend = void(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag,
                             Comm& comm, HandleOf<Request>& request);

NonblockingSend isend;
NonblockingSend issend;
NonblockingSend ibsend;
NonblockingSend send_init;
NonblockingSend ssend_init;
NonblockingSend bsend_init;

}  // namespace ductile::mpi
