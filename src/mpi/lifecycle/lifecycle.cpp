#include "mpi/lifecycle/lifecycle.hpp"

#include "mpi/job/process.hpp"
#include "mpi/member/member_table.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {

void Lifecycle::add_user() {
  const std::lock_guard lock(mutex_);
  if (!has_joined_job()) {
    auto* process = new runtime::Process(listener_);
    create_local_members(process->endpoints());
    set_this_process(*process);
  } else if (users_ == 0) {
    this_process().tell(control::InUse{true});
  }
  ++users_;
}

void Lifecycle::remove_user() {
  const std::lock_guard lock(mutex_);
  if (--users_ == 0) {
    this_process().other_hosts().finish_sending();
    this_process().tell(control::InUse{false});
  }
}

void Lifecycle::require_in_use() const {
  if (users_ == 0) {
    fail(ErrorClass::other, "MPI is not initialised; call MPI_Init or MPI_Session_init first");
  }
}

}  // namespace ductile::mpi
