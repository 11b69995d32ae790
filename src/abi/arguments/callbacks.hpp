#pragma once

#include <limits>

#include "abi/callback_language.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/binding/callbacks.hpp"

namespace ductile::abi::in {

template <class Length>
mpi::UserOpCallback user_function(const char* name, void (*function)(void*, void*, Length*, MPI_Datatype*)) {
  mpi::require_non_null(function, name);
  const auto call = [function, language = CallbackLanguage(function)](
                        const void* in, void* inout, Count count, mpi::HandleOf<mpi::Datatype> type) {
    auto length = static_cast<Length>(count);
    MPI_Datatype datatype = language.form_of(type);
    function(const_cast<void*>(in), inout, &length, &datatype);
  };
  return {call, std::numeric_limits<Length>::max()};
}

template <class T>
mpi::ErrhandlerFunction errhandler_function(const char* name, void (*function)(CHandle<T>*, int*, ...)) {
  mpi::require_non_null(function, name);
  return [function, language = CallbackLanguage(function)](mpi::Handle object, ErrorClass code) {
    CHandle<T> handle = language.form_of<T>({object});
    int error_code = error_from_core(code);
    function(&handle, &error_code);
    return error_to_core(error_code);
  };
}

template <class T>
mpi::CopyFunction copy_function(const char* /*name*/,
                                int (*function)(CHandle<T>, int, void*, void*, void*, int*)) {
  if (function == nullptr) {
    return {};
  }
  const bool is_plain_copy = reinterpret_cast<void*>(function) == reinterpret_cast<void*>(MPI_COMM_DUP_FN);
  return [=](mpi::Handle object, int keyval, void* extra_state, void* value, void*& copy, bool& keep) {
    int flag = is_plain_copy ? 1 : 0;
    copy = value;
    const int code = is_plain_copy
                         ? MPI_SUCCESS
                         : function(from_core<T>({object}), keyval, extra_state, value, &copy, &flag);
    keep = flag != 0;
    return error_to_core(code);
  };
}

template <class T>
mpi::DeleteFunction delete_function(const char* /*name*/, int (*function)(CHandle<T>, int, void*, void*)) {
  if (function == nullptr) {
    return {};
  }
  return [function](mpi::Handle object, int keyval, void* value, void* extra_state) {
    return error_to_core(function(from_core<T>({object}), keyval, value, extra_state));
  };
}

inline mpi::QueryFunction query_function(const char* name, MPI_Grequest_query_function* function) {
  mpi::require_non_null(function, name);
  return [function](void* extra_state, mpi::Status& status) {
    MPI_Status filled{};
    store_status(&filled, 0, status, true);
    const int code = function(extra_state, &filled);
    // What counts is the code that the callback returns, not the one in the status.
    filled.MPI_ERROR = code;
    status = load_status(filled);
    return status.error;
  };
}

inline mpi::FreeFunction free_function(const char* name, MPI_Grequest_free_function* function) {
  mpi::require_non_null(function, name);
  return [function](void* extra_state) { return error_to_core(function(extra_state)); };
}

inline mpi::CancelFunction cancel_function(const char* name, MPI_Grequest_cancel_function* function) {
  mpi::require_non_null(function, name);
  return [function](void* extra_state, bool is_complete) {
    return error_to_core(function(extra_state, is_complete ? 1 : 0));
  };
}

inline mpi::PollFunction poll_function(const char* /*name*/, int (*function)(void*, MPI_Status*)) {
  if (function == nullptr) {
    return {};
  }
  return [function](void* extra_state) {
    MPI_Status unused{};
    return error_to_core(function(extra_state, &unused));
  };
}

inline mpi::PollFunction wait_function(const char* /*name*/,
                                       int (*function)(int, void**, double, MPI_Status*)) {
  if (function == nullptr) {
    return {};
  }
  return [function](void* extra_state) {
    MPI_Status unused{};
    return error_to_core(function(1, &extra_state, 0, &unused));
  };
}

template <class Length>
mpi::ConversionFunction conversion_function(const char* /*name*/, int (*function)(void*, MPI_Datatype, Length,
                                                                                  void*, MPI_Offset, void*)) {
  if (function == nullptr) {
    return {};
  }
  return [function](void* buffer, mpi::HandleOf<mpi::Datatype> type, Count count, void* converted,
                    Count position, void* extra_state) {
    return error_to_core(
        function(buffer, from_core(type), static_cast<Length>(count), converted, position, extra_state));
  };
}

inline mpi::ExtentFunction extent_function(const char* name, MPI_Datarep_extent_function* function) {
  mpi::require_non_null(function, name);
  return [function](mpi::HandleOf<mpi::Datatype> type, Count& extent, void* extra_state) {
    return error_to_core(function(from_core(type), &extent, extra_state));
  };
}

}  // namespace ductile::abi::in
