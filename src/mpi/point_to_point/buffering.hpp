#pragma once

// The calls that manage the space for buffered sends.

#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {

/// Sends through the communicator's buffer, or else its session's, or else the process's.
void send_buffered(Comm& comm, const Destination& destination, const datatype::Buffer& buffer);

void buffer_attach(void* buffer, Count size);
void buffer_detach(void*& buffer, Count& size);
void buffer_flush();
void buffer_iflush(HandleOf<Request>& request);

void comm_attach_buffer(Comm& comm, void* buffer, Count size);
void comm_detach_buffer(Comm& comm, void*& buffer, Count& size);
void comm_flush_buffer(Comm& comm);
void comm_iflush_buffer(Comm& comm, HandleOf<Request>& request);

void session_attach_buffer(Session& session, void* buffer, Count size);
void session_detach_buffer(Session& session, void*& buffer, Count& size);
void session_flush_buffer(Session& session);
void session_iflush_buffer(Session& session, HandleOf<Request>& request);

}  // namespace ductile::mpi
