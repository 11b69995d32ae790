#pragma once

// The tool interface's handles and callbacks, and its outputs, most of which the program may leave out.

#include "abi/arguments/outputs.hpp"
#include "mpi/tools/binding.hpp"

namespace ductile::abi {

template <class CType>
mpi::Token token_of(CType handle) {
  return mpi::Token{bits_of(handle)};
}

inline mpi::Token token_of(MPI_T_pvar_handle handle) {
  return handle == MPI_T_PVAR_ALL_HANDLES ? mpi::all_handles : mpi::Token{bits_of(handle)};
}

template <class CType>
CType from_token(mpi::Token token) {
  return from_bits<CType>(number(token));
}

inline MPI_T_cb_safety safety_from_core(int safety) {
  return static_cast<MPI_T_cb_safety>(group::MPI_T_cb_safety::from_core(safety));
}

/// The tool interface has return codes of its own, also for what the shared adapters refuse.
inline int as_tool_code(int code) {
  if (code == MPI_ERR_ARG || code == MPI_ERR_INFO) {
    return MPI_T_ERR_INVALID;
  }
  return code == MPI_ERR_NO_MEM ? MPI_T_ERR_MEMORY : code;
}

namespace in {

template <class CType>
mpi::Token token(const char* /*name*/, CType handle) {
  return token_of(handle);
}

inline mpi::EventFunction event_function(const char* /*name*/, MPI_T_event_cb_function* function) {
  if (function == nullptr) {
    return {};
  }
  return [function](mpi::Token instance, mpi::Token registration, int safety, void* data) {
    function(from_token<MPI_T_event_instance>(instance), from_token<MPI_T_event_registration>(registration),
             safety_from_core(safety), data);
  };
}

inline mpi::EventFreeFunction event_free_function(const char* /*name*/,
                                                  MPI_T_event_free_cb_function* function) {
  if (function == nullptr) {
    return {};
  }
  return [function](mpi::Token registration, int safety, void* data) {
    function(from_token<MPI_T_event_registration>(registration), safety_from_core(safety), data);
  };
}

inline mpi::EventDroppedFunction event_dropped_function(const char* /*name*/,
                                                        MPI_T_event_dropped_cb_function* function) {
  if (function == nullptr) {
    return {};
  }
  return [function](Count count, mpi::Token registration, int source, int safety, void* data) {
    function(count, from_token<MPI_T_event_registration>(registration), source, safety_from_core(safety),
             data);
  };
}

}  // namespace in

namespace optional_out {

/// The core sets the value all the same, and it goes nowhere if the target is null.
template <class Core, class CType, class Convert>
auto staged_if_wanted(CType* target, Core initial, Convert convert) {
  return stage(initial, [=](Core value) {
    if (target != nullptr) {
      *target = static_cast<CType>(convert(value));
    }
  });
}

template <class Core, class CType>
auto number(const char* /*name*/, CType* target, Core initial = 0) {
  return staged_if_wanted(target, initial, [](Core value) { return value; });
}

inline auto flag(const char* name, int* target) {
  return number<bool>(name, target);
}

template <class Group, class CType>
auto constant(const char* /*name*/, CType* target) {
  return staged_if_wanted(target, 0, Group::from_core);
}

template <class CType>
auto token(const char* /*name*/, CType* target) {
  return staged_if_wanted(target, mpi::Token{}, from_token<CType>);
}

inline DirectOutput<char*> text(const char* /*name*/, char* target) {
  return {target};
}

template <class T>
auto handle(const char* name, CHandle<T>* target) {
  return stage(mpi::HandleOf<T>{}, [=](mpi::HandleOf<T> value) {
    if (target != nullptr) {
      *target = from_core(value);
    } else if (!mpi::resolve(value, name).is_predefined()) {
      mpi::retire(value, name);
    }
  });
}

}  // namespace optional_out

namespace optional_inout {

template <class Core, class CType>
auto number(const char* name, CType* target) {
  return optional_out::number<Core>(name, target, target != nullptr ? *target : 0);
}

}  // namespace optional_inout

namespace out {

template <class CType>
auto token(const char* name, CType* target) {
  return optional_out::token(name, mpi::require_non_null(target, name));
}

}  // namespace out

namespace inout {

template <class CType>
auto token(const char* name, CType* target) {
  return optional_out::staged_if_wanted(target, token_of(*mpi::require_non_null(target, name)),
                                        from_token<CType>);
}

}  // namespace inout
}  // namespace ductile::abi
