#include "datatype/kernels/reduction.hpp"

#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/vectorised.hpp"

namespace ductile::datatype {
namespace {

Kernel find_vectorised(ReduceOp operation, ElementType type, [[maybe_unused]] InstructionSet instructions) {
#ifdef __x86_64__
  if (instructions == InstructionSet::avx512) {
    return kernels::find_avx512(operation, type);
  }
  if (instructions == InstructionSet::avx2) {
    return kernels::find_avx2(operation, type);
  }
#endif
  return kernels::Vectorised<16>::find(operation, type);
}

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2")) {
    return InstructionSet::avx2;
  }
#endif
  return InstructionSet::portable;
}

Kernel find_kernel(ReduceOp operation, ElementType type) {
  return find_kernel(operation, type, best_instruction_set());
}

Kernel find_kernel(ReduceOp operation, ElementType type, InstructionSet instructions) {
  const Kernel vectorised = find_vectorised(operation, type, instructions);
  return vectorised != nullptr ? vectorised : kernels::find_scalar(operation, type);
}

bool is_exact(ReduceOp operation, ElementType type) {
  if (operation == ReduceOp::replace || operation == ReduceOp::no_op) {
    return false;
  }
  const std::optional<PairMembers> members = pair_members(type);
  const Encoding encoding = format_of(members ? members->value : type).encoding;
  return encoding != Encoding::ieee && encoding != Encoding::long_double;
}

}  // namespace ductile::datatype
