#pragma once

#include "abi/conversion.hpp"
#include "base/function_ref.hpp"
#include "runtime/profile.hpp"

namespace ductile::abi {

/// Counts one call for `mpiexec --profile`, if that is on. tools/bindings/profiling.py says which function
/// calls which of the `note_` methods.
class ProfiledCall {
 public:
  explicit ProfiledCall(QMPI_Functions_enum function);

  /// Ends the call's time. Returns whether its messages are to be noted.
  bool end(int code) const;

  void note_size(MPI_Count count, MPI_Datatype datatype) const;
  void note_send(MPI_Comm comm, int dest, MPI_Count count, MPI_Datatype datatype) const;
  void note_put(MPI_Win win, int target, MPI_Count count, MPI_Datatype datatype) const;
  void note_alltoall(MPI_Comm comm, FunctionRef<MPI_Count(int)> count_for, MPI_Datatype datatype) const;
  void note_persistent_send(MPI_Request request, MPI_Comm comm, int dest, MPI_Count count,
                            MPI_Datatype datatype) const;
  void note_starts(int count, const MPI_Request* requests) const;

  /// These two come before the call.
  void note_free(const MPI_Request* request) const;
  void note_finalize() const;

 private:
  runtime::Profile* profile_;
  QMPI_Functions_enum function_;
  os::Nanoseconds began_;
};

}  // namespace ductile::abi
