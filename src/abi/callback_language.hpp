#pragma once

#include <utility>

#include "abi/conversion.hpp"

namespace ductile::abi {

/// The Fortran procedure that this thread is about to pass to C: see ductile_fortran_announce_callback.
inline thread_local void (*announced_callback)() = nullptr;

/// Gives a callback's handle the form that the callback's language expects. A pointer to it serves as one to
/// Fortran's integer, since the machine is little-endian.
class CallbackLanguage {
 public:
  template <class Function>
  explicit CallbackLanguage(Function* function)
      : is_fortran_(std::exchange(announced_callback, nullptr) == reinterpret_cast<void (*)()>(function)) {}

  template <class T>
  CHandle<T> form_of(mpi::HandleOf<T> handle) const {
    const CHandle<T> in_c = from_core(handle);
    return is_fortran_ ? from_bits<CHandle<T>>(bits_of(to_integer(in_c))) : in_c;
  }

 private:
  bool is_fortran_;
};

}  // namespace ductile::abi
