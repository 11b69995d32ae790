#pragma once

// The program's callbacks, wrapped by its ABI so that the core can call them in its own terms. They are
// called with no lock and no access to an endpoint: they may call MPI, throw or jump.

#include <functional>

#include "base/error.hpp"
#include "mpi/binding/status.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

struct UserOpCallback {
  /// Sets `inout[i] = in[i] op inout[i]`.
  std::function<void(const void* in, void* inout, Count count, HandleOf<Datatype> datatype)> call;
  /// The most elements that one call can take.
  Count max_count;
};

/// Returns the error code, which the handler may have changed.
using ErrhandlerFunction = std::function<ErrorClass(Handle object, ErrorClass code)>;

/// Either is empty for the predefined function that does nothing.
using CopyFunction = std::function<ErrorClass(Handle object, int keyval, void* extra_state, void* value,
                                              void*& copy, bool& keep)>;
using DeleteFunction = std::function<ErrorClass(Handle object, int keyval, void* value, void* extra_state)>;

using QueryFunction = std::function<ErrorClass(void* extra_state, Status& status)>;
using FreeFunction = std::function<ErrorClass(void* extra_state)>;
using CancelFunction = std::function<ErrorClass(void* extra_state, bool is_complete)>;
/// Gives a generalized request the chance to complete. It is empty for a null pointer.
using PollFunction = std::function<ErrorClass(void* extra_state)>;

/// Converts `count` basic elements of a buffer, from the one at `position` on. It is empty for
/// MPI_CONVERSION_FN_NULL.
using ConversionFunction = std::function<ErrorClass(void* buffer, HandleOf<Datatype> datatype, Count count,
                                                    void* converted, Count position, void* extra_state)>;
using ExtentFunction =
    std::function<ErrorClass(HandleOf<Datatype> datatype, Count& extent, void* extra_state)>;

/// Fails with the code that a callback has returned, unless that is success.
inline void check_callback(ErrorClass code, const char* callback) {
  if (code != ErrorClass::success) {
    fail(code, "the program's {} returned an error", callback);
  }
}

}  // namespace ductile::mpi
