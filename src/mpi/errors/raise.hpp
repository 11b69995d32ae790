#pragma once

// How an error gets from an exception to the program.
//
// An error's code is its class, so programs that compare codes with classes work. The error's message is kept
// for each thread, for MPI_Error_string.

#include <string>

#include "base/error.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

class ErrorScope;

/// Keeps the error for raise_noted. Noting and raising are separate so that a handler, which may jump or
/// throw, never runs inside a `catch`.
[[gnu::cold]] void note_error(const char* call, const Error& error);
[[gnu::cold]] void note_out_of_memory(const char* call);

/// Gives the noted error to the handler that `source` leads to, and returns the code for the program.
[[gnu::cold]] ErrorClass raise_noted(Handle source);

/// Runs the scope's handler, which may change the code.
ErrorClass invoke_errhandler(ErrorScope& scope, ErrorClass code, const std::string& message);

/// What this thread's latest error with that code said, as "MPI_Send: dest is 7...". It is empty if it has
/// had none.
std::string latest_message(ErrorClass code);

}  // namespace ductile::mpi
