// Finds out what an inline system call is, and where a jump fits. `syscall` itself is too short for one.

#if defined(__x86_64__)

#include <algorithm>
#include <utility>

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

using Flow = X86Instruction::Flow;

const std::uint8_t* code_at(std::uint64_t address) {
  return reinterpret_cast<const std::uint8_t*>(address);
}

/// Calls `visit` with each instruction's address and shape. Only a decoding from a function's start tells
/// instructions from the bytes within them. Returns false if it has run into data.
template <class Visit>
bool visit_instructions(CodeRange code, Visit visit) {
  std::uint64_t next = code.start;
  while (next < code.end) {
    const std::optional<X86Instruction> instruction = decode_x86(code_at(next));
    if (!instruction) {
      return false;
    }
    visit(next, *instruction);
    next += instruction->size;
  }
  return next == code.end;
}

/// The instructions that always run one after the other up to the call.
struct BasicBlock {
  std::uint64_t start;
  /// The last place up to the call at which a jump arrives.
  std::uint64_t last_join;
  /// False if the function jumps by a table.
  bool are_joins_known = true;
};

std::optional<BasicBlock> find_block(FunctionFinder function_around, std::uint64_t call) {
  const CodeRange function = function_around(call);
  BasicBlock block{function.start, function.start};
  const auto note_join = [&](std::uint64_t address, X86Instruction instruction) {
    if (const std::uint64_t target = address + instruction.size + instruction.distance;
        instruction.flow == Flow::jumps && target <= call) {
      block.last_join = std::max(block.last_join, target);
    }
  };
  bool is_instruction = false;
  CodeRange other_part;
  const bool is_code = visit_instructions(function, [&](std::uint64_t address, X86Instruction instruction) {
    is_instruction |= address == call;
    const std::uint64_t next = address + instruction.size;
    block.start = instruction.flow != Flow::goes_on && next <= call ? next : block.start;
    // A jump by one fixed pointer is a call of another function.
    block.are_joins_known &= instruction.flow != Flow::jumps_anywhere || instruction.relative_operand != 0;
    note_join(address, instruction);
    // The compiler may have split rare paths off, which come back.
    if (const std::uint64_t target = next + instruction.distance;
        instruction.flow == Flow::jumps && !function.contains(target) && !other_part.contains(target)) {
      other_part = function_around(target);
      block.are_joins_known &= visit_instructions(other_part, note_join);
    }
  });
  block.start = std::max(block.start, block.last_join);
  return is_code && is_instruction ? std::optional(block) : std::nullopt;
}

/// Follows constants through the usual moves, to spare the calls that concern no file their detours.
class RegisterConstants {
 public:
  static constexpr int count = 16;

  /// The accumulator is the first.
  void forget(int first_registers) { std::ranges::fill_n(values_.begin(), first_registers, std::nullopt); }
  std::optional<long> accumulator() const { return values_[0]; }
  bool has(long value) const { return std::ranges::count(values_, std::optional(value)) != 0; }

  void follow(const std::uint8_t* code, X86Instruction instruction) {
    const std::optional<long> pushed = std::exchange(pushed_, std::nullopt);
    const int prefix = (*code & 0xf0) == 0x40 ? *code++ : 0;
    const int opcode = code[0];
    const int in_opcode = (opcode & 7) | (prefix & 1) << 3;
    const int named = (code[1] >> 3 & 7) | (prefix & 4) << 1;
    const int other = (code[1] & 7) | (prefix & 1) << 3;
    const bool has_two_registers = code[1] >= 0xc0;
    if (instruction.flow == Flow::leaves) {
      forget(1);
    } else if (opcode == 0x6a) {
      pushed_ = code[1];
    } else if ((opcode & 0xf8) == 0x58) {
      values_[in_opcode] = pushed;
    } else if ((opcode & 0xf8) == 0xb8) {
      values_[in_opcode] = read_32_bits(code + 1);
    } else if (opcode == 0xc7 && has_two_registers) {
      values_[other] = read_32_bits(code + 2);
    } else if (opcode == 0x31 && has_two_registers) {
      values_[other] = named == other ? std::optional(0L) : std::nullopt;
    } else if (opcode == 0x89 && has_two_registers) {
      values_[other] = values_[named];
    } else if (opcode == 0x8b || opcode == 0x63 || opcode == 0x8d) {
      values_[named] = has_two_registers ? values_[other] : std::nullopt;
    } else if (opcode == 0x0f && ((code[1] & 0xf0) == 0x40 || (code[1] & 0xf6) == 0xb6)) {
      // CMOV, MOVZX and MOVSX
      values_[(code[2] >> 3 & 7) | (prefix & 4) << 1].reset();
    } else if ((opcode == 0x83 || opcode == 0xff) && code[1] < 0xf8 && has_two_registers) {
      values_[other].reset();
    }
  }

 private:
  std::array<std::optional<long>, count> values_;
  std::optional<long> pushed_;
};

/// A detour finds out the number as the call is made, so any doubt leaves it open. A call with no place for
/// one would cost the job its restarts, so a number that another register has held since before a join then
/// counts.
std::optional<long> guess_number(CodeRange function, const BasicBlock& block, std::uint64_t call,
                                 bool has_place_for_jump) {
  RegisterConstants constants;
  std::optional<long> number;
  bool has_futex = false;
  visit_instructions(function, [&](std::uint64_t address, X86Instruction instruction) {
    number = address == call ? constants.accumulator() : number;
    constants.follow(code_at(address), instruction);
    has_futex |= constants.has(SYS_futex);
    // What follows an unconditional jump is reached from elsewhere, perhaps from a detour.
    if (address + instruction.size == block.last_join || *code_at(address) == 0xe9) {
      constants.forget(has_place_for_jump ? RegisterConstants::count : 1);
    }
  });
  // The loops of locks, as in OpenMP's runtime, keep their number in a register.
  return !number && has_futex ? SYS_futex : number;
}

/// In the place of one long instruction, a jump is safe whatever else leads into the block. Over several, it
/// is only if nothing does. Those should not include the call, at which threads wait.
std::uint64_t find_place_for_jump(const BasicBlock& block, std::uint64_t call) {
  std::uint64_t over_one = 0;
  std::uint64_t over_several = 0;
  std::uint64_t over_call = 0;
  visit_instructions({block.start, call}, [&](std::uint64_t address, X86Instruction instruction) {
    if (call - address <= longest_preparation) {
      over_one = instruction.size >= static_cast<int>(jump_size) ? address : over_one;
      over_several = address + jump_size <= call ? address : over_several;
      over_call = address + jump_size <= call + system_call_instruction.size() ? address : over_call;
    }
  });
  if (over_one != 0 || !block.are_joins_known) {
    return over_one;
  }
  return over_several != 0 ? over_several : over_call;
}

}  // namespace

// One of the first bytes starts an instruction. A decoding from any other soon falls into step with that one.
bool may_be_instruction(const std::uint8_t* bytes) {
  for (int first = 0; first < X86Instruction::longest; ++first) {
    const std::uint8_t* next = bytes - longest_preparation + first;
    while (next < bytes) {
      next += decode_x86(next).value_or(X86Instruction{.size = 1}).size;
    }
    if (next == bytes) {
      return true;
    }
  }
  return false;
}

bool looks_like_change(const std::uint8_t* bytes) {
  // mov $number, %eax
  return bytes[-5] == 0xb8 && may_change_file(read_32_bits(bytes - 4));
}

std::optional<InlineCall> examine_call(FunctionFinder function_around, std::uint64_t address) {
  const std::optional<BasicBlock> block = find_block(function_around, address);
  if (!block) {
    return std::nullopt;
  }
  const std::uint64_t start = find_place_for_jump(*block, address);
  return InlineCall{guess_number(function_around(address), *block, address, start != 0),
                    start != 0 ? CodeRange{start, address + system_call_instruction.size()} : CodeRange{}};
}

}  // namespace ductile::undo::hook

#endif
