#pragma once

// All that the Fortran library knows of the C library: mpi.h, and a few private functions. It includes
// nothing of the core.

#include "handle_values.hpp"

#pragma GCC visibility push(default)

// A program may load the Fortran library of one release with the C library of a later one, so these stay as
// they are.
extern "C" {

struct DuctileRequestHooks {
  /// Called as a persistent request is started.
  void (*before_start)(void* state);
  /// Called when the program learns of a completion, and perhaps again for the same one.
  void (*after_completion)(void* state);
  void (*release)(void* state);
};

/// Replaces a new request with one that does the same and calls the hooks, whichever language completes it.
int ductile_fortran_hook_request(MPI_Request* request, const DuctileRequestHooks* hooks, void* state);

/// Raises an error of `call` on the handler of `object`, which is the integer of a handle of any kind.
int ductile_fortran_raise(const char* call, int object, int error_class, const char* message);

/// Says that the reduction or error handler that this thread passes next takes its handle as an integer.
void ductile_fortran_announce_callback(void (*procedure)());
}
#pragma GCC visibility pop
