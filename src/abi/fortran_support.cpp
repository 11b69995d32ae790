// What the Fortran library needs beyond the C interface.
#include "abi/callback_language.hpp"
#include "abi/entry.hpp"
#include "abi/fortran/c_interface.hpp"
#include "mpi/request/hooked.hpp"

// In Fortran, MPI_STATUS_IGNORE is a variable. That library sets these as it is loaded.
MPI_Fint* MPI_F_STATUS_IGNORE = nullptr;
MPI_Fint* MPI_F_STATUSES_IGNORE = nullptr;
MPI_F08_status* MPI_F08_STATUS_IGNORE = nullptr;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = nullptr;

int ductile_fortran_hook_request(MPI_Request* request, const DuctileRequestHooks* hooks, void* state) {
  using namespace ductile;
  return abi::enter(current_call, mpi::Handle{}, [&] {
    const mpi::RequestHooks bound{hooks->before_start, hooks->after_completion, hooks->release, state};
    *request = abi::from_core(mpi::hook_request(abi::to_core<mpi::Request>(*request), bound));
  });
}

int ductile_fortran_raise(const char* call, int object, int error_class, const char* message) {
  using namespace ductile;
  // Only a communicator can be predefined, and other handles are the same in every ABI and for every kind.
  const mpi::Handle source = abi::error_source<mpi::Comm>(abi::from_integer<MPI_Comm>(object));
  return abi::enter(call, source, [&] { fail(abi::error_to_core(error_class), "{}", message); });
}

void ductile_fortran_announce_callback(void (*procedure)()) {
  ductile::abi::announced_callback = procedure;
}
