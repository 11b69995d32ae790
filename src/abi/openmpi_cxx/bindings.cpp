// The body of libmpi_cxx.so.40. MPI 3 removed the C++ bindings, but the mpi.h of Open MPI 4 makes every C++
// program import a few of their symbols. The bindings are mostly inline, so with these and the constants they
// also work, apart from callbacks.

#include <cstdio>

#include "abi/openmpi_cxx/object.hpp"

namespace {

void refuse_cxx_reduction() {
  std::fputs("ductile: MPI::Op::Init of the removed C++ bindings is not supported; use MPI_Op_create\n",
             stderr);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace

#pragma GCC visibility push(default)

namespace MPI {

class Comm : Object {
 public:
  Comm();
};

class Datatype : Object {
 public:
  void Free();
};

class Win : Object {
 public:
  void Free();
};

// The class is abstract, so the constructor of a derived one sets the methods.
Comm::Comm() : Object{nullptr, MPI_COMM_NULL} {}

void Datatype::Free() {
  MPI_Type_free(reinterpret_cast<MPI_Datatype*>(&handle));
}

void Win::Free() {
  MPI_Win_free(reinterpret_cast<MPI_Win*>(&handle));
}

/// MPI::Init calls this, to set up the error handler that throws. That one is not supported.
void InitializeIntercepts() {}

extern void* const IN_PLACE = MPI_IN_PLACE;
extern void* const BOTTOM = MPI_BOTTOM;
extern const char** const ARGV_NULL = nullptr;
extern const char*** const ARGVS_NULL = nullptr;

}  // namespace MPI

extern "C" void ompi_op_set_cxx_callback() {
  refuse_cxx_reduction();
}

extern "C" void ompi_mpi_cxx_op_intercept() {
  refuse_cxx_reduction();
}

#pragma GCC visibility pop
