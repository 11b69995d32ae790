#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.hpp"
#include "mpi/constants.hpp"

namespace ductile::mpi {

struct ThreadLevel {
  int value;
  std::string_view name;
};

inline constexpr std::array thread_levels{
    ThreadLevel{constant::thread_single, "MPI_THREAD_SINGLE"},
    ThreadLevel{constant::thread_funneled, "MPI_THREAD_FUNNELED"},
    ThreadLevel{constant::thread_serialized, "MPI_THREAD_SERIALIZED"},
    ThreadLevel{constant::thread_multiple, "MPI_THREAD_MULTIPLE"},
};

/// A level's name in C, as hints spell it.
inline std::string_view thread_level_name(int level) {
  return std::ranges::find(thread_levels, level, &ThreadLevel::value)->name;
}

/// The level that the hint `thread_level` names. It fails on any other text.
inline int parse_thread_level(std::string_view name) {
  const auto* found = std::ranges::find(thread_levels, name, &ThreadLevel::name);
  if (found == thread_levels.end()) {
    fail(ErrorClass::info_value,
         "the hint thread_level is '{}', and must be a name such as MPI_THREAD_MULTIPLE", name);
  }
  return found->value;
}

}  // namespace ductile::mpi
