#include "abi/entry.hpp"

#include "abi/mixed_abis.hpp"
#include "mpi/lifecycle/lifecycle.hpp"

namespace ductile::abi {

int conclude_with_error(mpi::Handle source) {
  // If MPI was started through another ABI, that is why this one's call has failed.
  if (!mpi::the_lifecycle->is_in_use()) {
    refuse_if_mixed();
  }
  return error_from_core(mpi::raise_noted(source));
}

int enter(const char* call, mpi::Handle source, FunctionRef<void()> work) {
  // A callback's calls must not give their names to the waits of the call that has made it.
  const char* outer = current_call;
  const int code = enter_inline(call, source, work);
  current_call = messaging::CallScope::depth() > 0 ? outer : call;
  return code;
}

int refuse(const char* call, mpi::Handle source) {
  return enter(call, source, [] {
    fail(ErrorClass::unsupported_operation, "this release of Ductile does not support it");
  });
}

}  // namespace ductile::abi
