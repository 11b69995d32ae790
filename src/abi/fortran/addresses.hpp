#pragma once

// Where C has a special pointer, Fortran passes a variable that is known by its address.

#include "abi/fortran/c_interface.hpp"

namespace ductile::fortran {

struct Sentinels {
  int* bottom;
  int* in_place;
  MPI_Status* status_ignore;
  MPI_Status* statuses_ignore;
  int* errcodes_ignore;
  int* unweighted;
  int* weights_empty;
  int* buffer_automatic;
  char* argv_null;
  char* argvs_null;
};

/// Those of mpif.h and the module mpi, and those of mpi_f08. Each ABI's folder defines them.
extern const Sentinels common_sentinels;
extern const Sentinels f08_sentinels;

void* buffer(void* address);
MPI_Status* status(MPI_Status* address);
int* weights(int* address);
int* error_codes(int* address);

bool is_in_place(const void* address);
/// Whether it is MPI_ARGV_NULL or MPI_ARGVS_NULL.
bool is_no_arguments(const char* address);

/// Takes the address of a buffer that is detached. Only mpi_f08 has a `target` for it.
class DetachedBuffer {
 public:
  explicit DetachedBuffer(void** target) : target_(target) {}
  ~DetachedBuffer();
  operator void*() { return &address_; }

 private:
  void** target_;
  void* address_ = nullptr;
};

}  // namespace ductile::fortran
