#pragma once

// An attribute is a pointer in C and an integer in Fortran. By the standard's rules, C sees one that Fortran
// has set as a pointer to the integer, and Fortran sees one that C has set as the pointer's own value.

#include "abi/fortran/handles.hpp"
#include "abi/fortran/procedure.hpp"

namespace ductile::fortran {

/// In the MPICH ABI, the predefined keyvals differ between the languages.
int c_keyval(int keyval);

/// The pointer that stands for `value` under that keyval.
void* new_attribute(int keyval, MPI_Aint value);

/// Takes an attribute from C. The target stays as it was if there is none.
class FoundAttribute {
 public:
  FoundAttribute(int keyval, MPI_Aint* target) : keyval_(keyval), target_(target) {}
  FoundAttribute(int keyval, int* target) : keyval_(keyval), narrow_target_(target) {}
  FoundAttribute(const FoundAttribute&) = delete;
  ~FoundAttribute();
  operator void*() { return &pointer_; }

 private:
  int keyval_;
  MPI_Aint* target_ = nullptr;
  int* narrow_target_ = nullptr;
  void* pointer_ = this;
};

/// The extra state of a keyval whose C callbacks are the two below.
void* keyval_state(Procedure copy, Procedure remove, MPI_Aint extra_state);
/// The same for MPI_KEYVAL_CREATE, whose callbacks take INTEGERs.
void* narrow_keyval_state(Procedure copy, Procedure remove, int extra_state);

int call_copy_function(int object, int keyval, void* state, void* value, void*& copy, int& flag);
int call_delete_function(int object, int keyval, void* value, void* state);

template <class Handle>
int copy_attribute(Handle object, int keyval, void* state, void* value, void* copy, int* flag) {
  return call_copy_function(to_integer(object), keyval, state, value, *static_cast<void**>(copy), *flag);
}

template <class Handle>
int delete_attribute(Handle object, int keyval, void* value, void* state) {
  return call_delete_function(to_integer(object), keyval, value, state);
}

}  // namespace ductile::fortran
