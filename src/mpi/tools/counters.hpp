#pragma once

#include <cstdint>

#include "mpi/tools/catalogue.hpp"

namespace ductile::mpi::tools {

/// A number that the library keeps for the whole process, whether or not a tool looks.
struct PerformanceVariable {
  /// A level is read as it is. Of any other, each handle measures the growth while it is started.
  bool is_level() const { return variable_class == constant::t_pvar_class_level; }

  ItemDescription about;
  int variable_class;
  std::uint64_t (*read)();
};

std::span<const PerformanceVariable> performance_variables();

}  // namespace ductile::mpi::tools
