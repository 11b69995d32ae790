#pragma once

#include <initializer_list>
#include <optional>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi::io {

/// A value that each rank brings to an agreement, and that is replaced by the greatest.
struct CommonValue {
  Count& value;
  /// The argument's name if it must be the same at all ranks.
  const char* must_match = nullptr;
};

/// A collective step that all ranks pass, or all fail: with their own error if they have one, and else with
/// that of the lowest rank that has.
void succeed_or_fail_together(Comm& comm, const std::optional<Error>& own,
                              std::initializer_list<CommonValue> common_values = {});

}  // namespace ductile::mpi::io
