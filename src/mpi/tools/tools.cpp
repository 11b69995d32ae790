#include "mpi/tools/tools.hpp"

#include "mpi/tools/catalogue.hpp"

namespace ductile::mpi {

void tools::require_initialized() {
  if (the_tools->users == 0) {
    fail(code::not_initialized, "call MPI_T_init_thread first");
  }
}

void t_init_thread(int required, int& provided) {
  const std::lock_guard lock(the_tools->mutex);
  ++the_tools->users;
  provided = required;
}

void t_finalize() {
  Tools& state = *the_tools;
  const std::lock_guard lock(state.mutex);
  tools::require_initialized();
  if (--state.users == 0) {
    state.controls.clear();
    state.sessions.clear();
    state.events.clear();
  }
}

}  // namespace ductile::mpi
