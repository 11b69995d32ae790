#pragma once

#include <cstdint>
#include <optional>

namespace ductile::undo::hook {

/// Follows what instructions of x86-64 leave in rax, from which a system call takes its number.
class X86Accumulator {
 public:
  /// Returns false, and forgets all, unless the instruction is a plain move or calculation.
  bool follow(const std::uint8_t* code);

  std::optional<long> constant() const { return constant_; }
  /// Whether rax was last loaded from another register or from memory.
  bool is_copy() const { return is_copy_; }

 private:
  std::optional<long> constant_;
  bool is_copy_ = false;
  /// What the last instruction has pushed.
  std::optional<long> pushed_;
};

}  // namespace ductile::undo::hook
