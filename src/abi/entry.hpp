#pragma once

// What every entry point does around its work: no error of ours leaves as an exception.

#include <new>
#include <stdexcept>

#include "abi/conversion.hpp"
#include "base/current_call.hpp"
#include "base/function_ref.hpp"
#include "messaging/entry_handshake.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::abi {

/// The handle from which the call's error handler is found.
template <class T>
mpi::Handle error_source(CHandle<T> handle) {
  return to_core<T>(handle).value;
}

/// The errors of a call on no file go to the handler of MPI_FILE_NULL, and never to a communicator's.
template <>
inline mpi::Handle error_source<mpi::File>(MPI_File handle) {
  const mpi::Object* file = mpi::the_objects->find(to_core<mpi::File>(handle).value);
  const bool is_open = file != nullptr && file->kind() == mpi::Kind::file && file->is_published();
  return is_open ? file->handle() : mpi::constant::file_null;
}

template <class T>
mpi::Handle error_source(const CHandle<T>* handle) {
  return error_source<T>(handle != nullptr ? *handle : from_core(mpi::HandleOf<T>{}));
}

/// Hands the error that the thread has noted to its handler, and returns the code for the program.
[[gnu::cold]] int conclude_with_error(mpi::Handle source);

template <class Work>
[[gnu::always_inline]] inline int enter_inline(const char* call, mpi::Handle source, Work work) {
  current_call = call;
  try {
    const messaging::CallScope in_call;
    work();
    return MPI_SUCCESS;
  } catch (const Error& error) {
    mpi::note_error(call, error);
  } catch (const std::bad_alloc&) {
    mpi::note_out_of_memory(call);
  } catch (const std::length_error&) {
    mpi::note_out_of_memory(call);
  }
  return conclude_with_error(source);
}

int enter(const char* call, mpi::Handle source, FunctionRef<void()> work);

/// The body of a function that is not implemented.
int refuse(const char* call, mpi::Handle source);

}  // namespace ductile::abi
