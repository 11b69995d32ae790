#pragma once

// Finds where an instruction of x86-64 ends, and what keeps it from running at another address.

#include <cstdint>
#include <optional>

#include "undo/hook/little_endian.hpp"

namespace ductile::undo::hook {

struct X86Instruction {
  static constexpr int longest = 15;

  enum class Flow : std::uint8_t {
    goes_on,
    /// It may or must jump by `distance`.
    jumps,
    /// It jumps to an address in a register or a table.
    jumps_anywhere,
    /// A call, return, trap or system call.
    leaves,
  };

  int size = 0;
  /// Where its 32-bit displacement from the next instruction's address lies, or 0 if it has none.
  int relative_operand = 0;
  Flow flow = Flow::goes_on;
  /// From the next instruction's address.
  std::int32_t distance = 0;

  bool operator==(const X86Instruction&) const = default;
};

/// Empty for what is no instruction in 64-bit mode, and for those of 3DNow!, SSE4a, XOP and APX.
std::optional<X86Instruction> decode_x86(const std::uint8_t* code);

}  // namespace ductile::undo::hook
