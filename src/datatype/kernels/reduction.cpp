#include "datatype/kernels/reduction.hpp"

#include <sys/auxv.h>

#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/vectorised.hpp"

namespace ductile::datatype {
namespace {

Kernel find_vectorised(ReduceOp operation, ElementType type, InstructionSet instructions) {
#ifdef __x86_64__
  if (instructions == InstructionSet::avx512) {
    return kernels::find_avx512(operation, type);
  }
  if (instructions == InstructionSet::avx2) {
    return kernels::find_avx2(operation, type);
  }
#else
  if (instructions == InstructionSet::sve) {
    return kernels::find_sve(operation, type);
  }
#endif
  return kernels::Vectorised<16>::find(operation, type);
}

}  // namespace

bool is_supported(InstructionSet instructions) {
  switch (instructions) {
#ifdef __x86_64__
    case InstructionSet::avx512:
      return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq");
    case InstructionSet::avx2:
      return __builtin_cpu_supports("avx2");
#else
    case InstructionSet::sve:
      return (::getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
#endif
    default:
      return instructions == InstructionSet::portable;
  }
}

InstructionSet best_instruction_set() {
  return is_supported(InstructionSet::sve)      ? InstructionSet::sve
         : is_supported(InstructionSet::avx512) ? InstructionSet::avx512
         : is_supported(InstructionSet::avx2)   ? InstructionSet::avx2
                                                : InstructionSet::portable;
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
