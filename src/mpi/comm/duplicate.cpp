#include "mpi/comm/duplicate.hpp"

#include "base/error_of.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/request/finished.hpp"

namespace ductile::mpi {
namespace {

HandleOf<Comm> duplicate(Comm& comm, ContextId context, const Info* info) {
  const Ref<Comm> copy = comm.make_child(context, comm.team().local, comm.team().remote);
  copy->set_topology(Ref(comm.topology()));
  copy->set_pset_version(comm.pset_version());
  copy->hints().update(info);
  const auto error = error_of([&] { comm.attributes().copy_to(comm, copy->attributes()); });
  // Delete callbacks need a handle too.
  const HandleOf<Comm> handle = publish(copy);
  if (error) {
    copy->attributes().remove_all_regardless(*copy);
    ObjectTable::retire(*copy);
    throw Error(*error);
  }
  return handle;
}

}  // namespace

void comm_dup(Comm& comm, HandleOf<Comm>& newcomm) {
  comm_dup_with_info(comm, nullptr, newcomm);
}

void comm_dup_with_info(Comm& comm, const Info* info, HandleOf<Comm>& newcomm) {
  newcomm = duplicate(comm, comm.next_child_context(), info);
}

void comm_idup(Comm& comm, HandleOf<Comm>& newcomm, HandleOf<Request>& request) {
  comm_idup_with_info(comm, nullptr, newcomm, request);
}

void comm_idup_with_info(Comm& comm, const Info* info, HandleOf<Comm>& newcomm, HandleOf<Request>& request) {
  newcomm = duplicate(comm, comm.next_child_context_now(), info);
  // A duplicate needs no message, so there is nothing to wait for.
  request = comm.requests().submit<FinishedRequest>(Persistence::once, &comm);
}

}  // namespace ductile::mpi
