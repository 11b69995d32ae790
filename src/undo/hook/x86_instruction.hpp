#pragma once

// Finds where an instruction of x86-64 ends, and what keeps it from running at another address.

#include <cstdint>
#include <optional>

namespace ductile::undo::hook {

struct X86Instruction {
  static constexpr int longest = 15;

  int size = 0;
  /// Where its 32-bit displacement from the next instruction's address lies, or 0 if it has none.
  int relative_operand = 0;
  /// A jump, call, return, trap or system call.
  bool transfers_control = false;

  bool operator==(const X86Instruction&) const = default;
};

/// Empty for what is no instruction in 64-bit mode, and for those of 3DNow!, SSE4a, XOP and APX.
std::optional<X86Instruction> decode_x86(const std::uint8_t* code);

}  // namespace ductile::undo::hook
