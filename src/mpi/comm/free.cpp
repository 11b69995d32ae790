#include "mpi/comm/free.hpp"

#include "mpi/comm/collective_call.hpp"
#include "mpi/job/process.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/member/member_table.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

/// If a delete callback fails, the communicator stays.
Ref<Comm> prepare_to_free(HandleOf<Comm> handle) {
  Ref comm(&resolve(handle, "comm"));
  require_not_predefined(*comm, "comm");
  if (comm->handle() != handle.value) {
    fail(ErrorClass::comm, "comm is {:#x}, a thread communicator; use MPIX_Threadcomm_free",
         number(handle.value));
  }
  comm->attributes().remove_all(*comm);
  return comm;
}

}  // namespace

void comm_free(HandleOf<Comm>& handle) {
  the_leftover_sends->adopt_messages(prepare_to_free(handle)->send_buffer());
  retire(handle, "comm");
}

void comm_disconnect(HandleOf<Comm>& handle) {
  const Ref<Comm> comm = prepare_to_free(handle);
  const CollectiveCall call(*comm);
  comm->send_buffer().flush();
  local_members().wait_for_orphans([&](const Request& orphan) { return orphan.scope().get() == comm.get(); });
  comm->collectives().last_barrier();
  if (handle.value == the_world_model->parent) {
    this_process().tell(control::Parted{});
  }
  retire(handle, "comm");
}

}  // namespace ductile::mpi
