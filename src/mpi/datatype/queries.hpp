#pragma once

#include <cstdint>
#include <string_view>

#include "mpi/datatype/datatype.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

inline void type_size(const Datatype& type, Count& size) {
  size = static_cast<Count>(type.layout().size());
}

inline void type_get_extent(const Datatype& type, Displacement& lower_bound, Displacement& extent) {
  lower_bound = type.layout().lower_bound();
  extent = type.layout().extent();
}

inline void type_get_true_extent(const Datatype& type, Displacement& lower_bound, Displacement& extent) {
  lower_bound = type.layout().true_lower_bound();
  extent = type.layout().true_extent();
}

inline void type_extent(const Datatype& type, Displacement& extent) {
  extent = type.layout().extent();
}

inline void type_lb(const Datatype& type, Displacement& lower_bound) {
  lower_bound = type.layout().lower_bound();
}

inline void type_ub(const Datatype& type, Displacement& upper_bound) {
  upper_bound = type.layout().upper_bound();
}

inline void get_address(const void* location, Displacement& address) {
  address = reinterpret_cast<std::intptr_t>(location);
}

// Addresses wrap, as unsigned numbers do.

inline Displacement aint_add(Displacement base, Displacement distance) {
  return static_cast<Displacement>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(distance));
}

inline Displacement aint_diff(Displacement to, Displacement from) {
  return static_cast<Displacement>(static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from));
}

}  // namespace ductile::mpi
