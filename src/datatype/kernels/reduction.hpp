#pragma once

#include <cstddef>
#include <cstdint>

#include "base/ids.hpp"
#include "datatype/element_type.hpp"

namespace ductile::datatype {

/// MPI's predefined operations. All are commutative but `replace` and `no_op`.
enum class ReduceOp : std::uint8_t {
  max,
  min,
  sum,
  product,
  logical_and,
  logical_or,
  logical_xor,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  min_location,
  max_location,
  /// Gives the left operand: as in MPI's `inout = in op inout`, the left one is the data that arrives.
  replace,
  /// Gives the right operand.
  no_op,
};

/// Sets `out[i] = left[i] op right[i]` for `count` elements. `out` may be the same array as either operand,
/// but may not overlap one otherwise. No array need be aligned. Elements lie as in a C array, an extent
/// apart; the padding of a pair is neither read nor written.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out, Count count);

/// The kernels of all give the same bits. The portable ones use the vectors of 16 bytes that every processor
/// has: SSE2 or NEON.
enum class InstructionSet : std::uint8_t { portable, avx2, avx512, sve };

bool is_supported(InstructionSet instructions);
InstructionSet best_instruction_set();

/// Null if the operation is not defined for the type. Cheap enough to call for each reduction. The kernel
/// is chosen for the processor on which the process started.
Kernel find_kernel(ReduceOp operation, ElementType type);
Kernel find_kernel(ReduceOp operation, ElementType type, InstructionSet instructions);

/// Whether the result has the same bits however the operands are grouped and ordered. Floating-point minima
/// and maxima are not exact: with a NaN or zeros of both signs, the order decides.
bool is_exact(ReduceOp operation, ElementType type);

}  // namespace ductile::datatype
