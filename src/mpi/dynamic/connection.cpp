#include "mpi/dynamic/connection.hpp"

#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/rollback.hpp"
#include "mpi/comm/bootstrap.hpp"
#include "mpi/comm/remote_group.hpp"

namespace ductile::mpi {

Ref<Comm> connect_through_controller(Comm& comm, Rank root,
                                     FunctionRef<control::Reply(control::Greeting)> meet) {
  const Members& local = comm.team().local;
  const auto [context, remote] = learn_remote_group(comm.collectives(), *local, comm.rank(), root, [&] {
    auto other = std::get<control::Greeting>(
        meet({number(make_unique_context(comm.local_member())), local->addresses()}));
    return RemoteGroup{ContextId{other.context}, std::move(other.members)};
  });
  return comm.make_child(context, local, remote);
}

void require_connectable(const Comm& comm, Rank root) {
  require_no_reinit();
  require_intra(comm, "comm");
  if (root < 0 || root >= comm.size()) {
    fail(ErrorClass::root, "root is {}, and the communicator has ranks 0 to {}", the_abi->rank_to_abi(root),
         comm.size() - 1);
  }
}

void require_no_reinit() {
  const auto* world = static_cast<const ErrorScope*>(the_objects->find(constant::comm_world));
  if (the_rollback->is_in_region() || (world != nullptr && world->errhandler()->is_for_reinit())) {
    fail(ErrorClass::reinit,
         "a program that uses Reinit cannot start or connect to other processes; "
         "`ductile resize --force` changes its size");
  }
}

}  // namespace ductile::mpi
