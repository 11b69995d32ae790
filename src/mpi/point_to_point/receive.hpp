#pragma once

#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {

void recv(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm, StatusSink status);
void irecv(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm,
           HandleOf<Request>& request);
void recv_init(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm,
               HandleOf<Request>& request);

void mrecv(void* buf, Count count, const Datatype& type, HandleOf<Message>& message, StatusSink status);
void imrecv(void* buf, Count count, const Datatype& type, HandleOf<Message>& message,
            HandleOf<Request>& request);

}  // namespace ductile::mpi
