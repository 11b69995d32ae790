#pragma once

// Standard input that is a stream goes from mpiexec through the agent of its reader, so that mpiexec knows
// how much has been read and can give the rest again.

#include <cstdint>
#include <string>

#include "base/ids.hpp"

namespace ductile::launcher {

/// An agent's report on its pipe to the reader.
struct InputTaken {
  std::uint32_t pipe = 0;
  /// What the reader has taken out of the pipe, and what has been put in.
  Bytes consumed = 0;
  Bytes written = 0;
  /// The first report asks for the input, from where it was last known to have been read. An agent whose
  /// reader has moved away may still send others.
  bool is_first = true;
};

struct InputBytes {
  enum class Then : std::uint8_t {
    more,
    /// More comes only once the reader has taken all of this.
    more_on_demand,
    end,
    /// The rest was not given to the restart. The reader must not see an end.
    nothing,
  };

  std::uint32_t pipe = 0;
  std::string bytes;
  Then then{};
};

}  // namespace ductile::launcher
