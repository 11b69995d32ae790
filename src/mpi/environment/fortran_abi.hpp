#pragma once

// What the library takes the program's Fortran compiler to be. That is fixed: it is gfortran with its default
// kinds.

#include <bit>
#include <cstring>

#include "mpi/binding/addresses.hpp"
#include "mpi/info/info.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

inline void abi_get_fortran_info(HandleOf<Info>& info) {
  Info::Entries entries{{"mpi_logical_size", "4"},
                        {"mpi_integer_size", "4"},
                        {"mpi_real_size", "4"},
                        {"mpi_double_precision_size", "8"}};
  for (const char* type : {"logical1", "logical2", "logical4", "logical8", "logical16", "integer1",
                           "integer2", "integer4", "integer8", "integer16", "real2", "real4", "real8",
                           "real16", "complex4", "complex8", "complex16", "complex32", "double_complex"}) {
    entries.emplace_back(fmt::format("mpi_{}_supported", type), "true");
  }
  info = publish(make_ref<Info>(entries));
}

inline void abi_get_fortran_booleans(int logical_size, void* logical_true, void* logical_false,
                                     bool& is_set) {
  if (logical_size > 16 || logical_size < 1 || !std::has_single_bit(static_cast<unsigned>(logical_size))) {
    fail(ErrorClass::arg, "logical_size is {}, and a LOGICAL has 1, 2, 4, 8 or 16 bytes", logical_size);
  }
  static_assert(std::endian::native == std::endian::little);
  std::memset(require_non_null(logical_false, "logical_false"), 0, logical_size);
  std::memset(require_non_null(logical_true, "logical_true"), 0, logical_size);
  *static_cast<char*>(logical_true) = 1;
  is_set = true;
}

// The setters fail, as the standard has it for properties that have been set already.

inline void abi_set_fortran_info(const Info& /*info*/) {
  fail(ErrorClass::abi,
       "the Fortran types are already set, to gfortran's; MPI_Abi_get_fortran_info gives them");
}

inline void abi_set_fortran_booleans(int /*logical_size*/, const void* /*logical_true*/,
                                     const void* /*logical_false*/) {
  fail(ErrorClass::abi, "the Fortran booleans are already set: .TRUE. is 1 and .FALSE. is 0");
}

}  // namespace ductile::mpi
