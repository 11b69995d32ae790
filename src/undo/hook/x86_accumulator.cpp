#include "undo/hook/x86_accumulator.hpp"

#include <utility>

#include "undo/hook/little_endian.hpp"

namespace ductile::undo::hook {
namespace {

struct RegisterWrite {
  static constexpr int no_register = -1;
  static constexpr int accumulator = 0;

  int target = no_register;
  std::optional<long> constant;
  bool is_copy = false;
};

/// `prefix` is the REX prefix, or 0. Empty for an instruction of whose effects nothing is known here.
std::optional<RegisterWrite> describe_write(int prefix, const std::uint8_t* code,
                                            std::optional<long> pushed) {
  const bool is_escaped = code[0] == 0x0f;
  const int opcode = code[is_escaped ? 1 : 0];
  const int operands = code[is_escaped ? 2 : 1];
  const int in_opcode = (opcode & 7) | (prefix & 1) << 3;
  const int named = (operands >> 3 & 7) | (prefix & 4) << 1;
  const int other = operands >= 0xc0 ? (operands & 7) | (prefix & 1) << 3 : RegisterWrite::no_register;
  if (is_escaped) {
    // CMOV, MOVZX and MOVSX
    return (opcode & 0xf0) == 0x40 || (opcode & 0xf6) == 0xb6 ? std::optional(RegisterWrite{named})
                                                              : std::nullopt;
  }
  // PUSH, TEST and CMP
  if ((opcode & 0xf8) == 0x50 || opcode == 0x6a || opcode == 0x85 || opcode == 0x39 || opcode == 0x3b) {
    return RegisterWrite{};
  }
  if ((opcode & 0xf8) == 0x58) {
    return RegisterWrite{in_opcode, pushed};
  }
  if ((opcode & 0xf8) == 0xb8) {
    return RegisterWrite{in_opcode, read_32_bits(code + 1)};
  }
  if (opcode == 0xc7 && (operands & 0x38) == 0) {
    return RegisterWrite{other, read_32_bits(code + 2)};
  }
  if (opcode == 0x89 || opcode == 0x8b || opcode == 0x63) {
    return RegisterWrite{.target = opcode == 0x89 ? other : named, .is_copy = true};
  }
  if ((opcode == 0x31 || opcode == 0x33) && named == other) {
    return RegisterWrite{named, 0};
  }
  // Arithmetic and shifts
  if ((opcode & 0xc7) == 0x01 || opcode == 0x81 || opcode == 0x83 || opcode == 0xc1) {
    return RegisterWrite{other};
  }
  return (opcode & 0xc7) == 0x03 || opcode == 0x8d ? std::optional(RegisterWrite{named}) : std::nullopt;
}

}  // namespace

bool X86Accumulator::follow(const std::uint8_t* code) {
  const int prefix = (*code & 0xf0) == 0x40 ? *code++ : 0;
  const std::optional<long> pushed =
      code[0] == 0x6a ? std::optional<long>(static_cast<std::int8_t>(code[1])) : std::nullopt;
  const std::optional<RegisterWrite> write = describe_write(prefix, code, std::exchange(pushed_, pushed));
  if (!write) {
    *this = {};
  } else if (write->target == RegisterWrite::accumulator) {
    constant_ = write->constant;
    is_copy_ = write->is_copy;
  }
  return write.has_value();
}

}  // namespace ductile::undo::hook
