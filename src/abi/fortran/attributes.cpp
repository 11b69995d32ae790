#include "abi/fortran/attributes.hpp"

#include <map>
#include <mutex>
#include <set>
#include <tuple>

namespace ductile::fortran {
namespace {

struct KeyvalState {
  Procedure copy;
  Procedure remove;
  MPI_Aint extra_state;
  bool is_narrow;

  bool operator<(const KeyvalState& other) const { return key() < other.key(); }

  std::tuple<void*, void*, MPI_Aint, bool> key() const {
    return {reinterpret_cast<void*>(copy), reinterpret_cast<void*>(remove), extra_state, is_narrow};
  }
};

/// The memory behind the pointers that C holds.
class AttributeStore {
 public:
  void* add(int keyval, MPI_Aint value) {
    const std::lock_guard lock(mutex_);
    auto* integer = new MPI_Aint(value);
    keyvals_of_integers_[integer] = keyval;
    return integer;
  }

  bool has(void* pointer) {
    const std::lock_guard lock(mutex_);
    return keyvals_of_integers_.contains(pointer);
  }

  /// Does nothing unless the pointer was made for that keyval.
  void release(int keyval, void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto found = keyvals_of_integers_.find(pointer);
    if (found != keyvals_of_integers_.end() && found->second == keyval) {
      keyvals_of_integers_.erase(found);
      delete static_cast<MPI_Aint*>(pointer);
    }
  }

  /// No callback tells of a keyval's end, so equal states are shared and kept.
  void* share(const KeyvalState& state) {
    const std::lock_guard lock(mutex_);
    return const_cast<KeyvalState*>(&*states_.insert(state).first);
  }

 private:
  std::mutex mutex_;
  std::map<void*, int> keyvals_of_integers_;
  std::set<KeyvalState> states_;
};

/// It is never destroyed, because an exit handler may call MPI_Finalize.
AttributeStore& store() {
  static auto* const instance = new AttributeStore;
  return *instance;
}

MPI_Aint integer_for(int keyval, void* pointer) {
  if (keyval == MPI_WIN_SIZE || store().has(pointer)) {
    return *static_cast<MPI_Aint*>(pointer);
  }
  // The keyvals that programs make are negative.
  const bool points_to_int = keyval >= 0 && keyval != MPI_WIN_BASE;
  return points_to_int ? *static_cast<int*>(pointer) : reinterpret_cast<MPI_Aint>(pointer);
}

template <class Integer>
int copy_as(const KeyvalState& state, int object, int keyval, void* value, void*& copy, int& flag) {
  auto extra_state = static_cast<Integer>(state.extra_state);
  const auto original = static_cast<Integer>(integer_for(keyval, value));
  Integer value_in = original;
  Integer value_out = 0;
  const int code = call_back(state.copy, object, keyval, extra_state, value_in, value_out, flag);
  if (code == MPI_SUCCESS && flag != 0) {
    const bool is_still_c_pointer = value_out == original && !store().has(value);
    copy = is_still_c_pointer ? value : store().add(keyval, value_out);
  }
  return code;
}

template <class Integer>
int delete_as(const KeyvalState& state, int object, int keyval, void* value) {
  auto extra_state = static_cast<Integer>(state.extra_state);
  auto integer = static_cast<Integer>(integer_for(keyval, value));
  return call_back(state.remove, object, keyval, integer, extra_state);
}

}  // namespace

int c_keyval(int keyval) {
#ifdef MPICH
  for (const int predefined :
       {MPI_TAG_UB, MPI_IO, MPI_HOST, MPI_WTIME_IS_GLOBAL, MPI_APPNUM, MPI_LASTUSEDCODE, MPI_UNIVERSE_SIZE,
        MPI_WIN_BASE, MPI_WIN_DISP_UNIT, MPI_WIN_SIZE, MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL}) {
    if (keyval == predefined + 1) {
      return predefined;
    }
  }
#endif
  return keyval;
}

void* new_attribute(int keyval, MPI_Aint value) {
  return store().add(keyval, value);
}

FoundAttribute::~FoundAttribute() {
  if (pointer_ == this) {
    return;
  }
  const MPI_Aint value = integer_for(c_keyval(keyval_), pointer_);
  if (target_ != nullptr) {
    *target_ = value;
  } else {
    *narrow_target_ = static_cast<int>(value);
  }
}

void* keyval_state(Procedure copy, Procedure remove, MPI_Aint extra_state) {
  return store().share({copy, remove, extra_state, false});
}

void* narrow_keyval_state(Procedure copy, Procedure remove, int extra_state) {
  return store().share({copy, remove, extra_state, true});
}

int call_copy_function(int object, int keyval, void* state, void* value, void*& copy, int& flag) {
  const auto& known = *static_cast<const KeyvalState*>(state);
  return (known.is_narrow ? copy_as<int> : copy_as<MPI_Aint>)(known, object, keyval, value, copy, flag);
}

int call_delete_function(int object, int keyval, void* value, void* state) {
  const auto& known = *static_cast<const KeyvalState*>(state);
  const int code = (known.is_narrow ? delete_as<int> : delete_as<MPI_Aint>)(known, object, keyval, value);
  if (code == MPI_SUCCESS) {
    store().release(keyval, value);
  }
  return code;
}

}  // namespace ductile::fortran
