// Finds out what an inline system call is, and where a jump fits. `syscall` itself is too short for one.

#if defined(__x86_64__)

#include <algorithm>

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/x86_accumulator.hpp"
#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

using Flow = X86Instruction::Flow;

const std::uint8_t* code_at(std::uint64_t address) {
  return reinterpret_cast<const std::uint8_t*>(address);
}

bool is_old_call(const std::uint8_t* code) {
  return *code == old_call_instruction.front();
}

/// Calls `visit` with each instruction's address and shape. Only a decoding from a function's start tells
/// instructions from the bytes within them. Returns false if it has run into data.
template <class Visit>
bool visit_instructions(CodeRange code, Visit visit) {
  std::uint64_t next = code.start;
  while (next < code.end) {
    const std::optional<X86Instruction> instruction = decode_x86(code_at(next));
    // Two zeros are an instruction that nobody writes.
    if (!instruction || (code_at(next)[0] | code_at(next)[1]) == 0) {
      return false;
    }
    visit(next, *instruction);
    next += instruction->size;
  }
  return next == code.end;
}

/// The instructions around the call that always run one after the other.
struct BasicBlock {
  CodeRange code;
  /// False if the function jumps by a table.
  bool are_joins_known = true;
  bool is_function_all_code = true;
};

std::optional<BasicBlock> find_block(FunctionFinder function_around, std::uint64_t call) {
  const CodeRange function = function_around(call);
  BasicBlock block{function};
  const auto cut_at = [&](std::uint64_t address) {
    block.code = address <= call ? CodeRange{std::max(block.code.start, address), block.code.end}
                                 : CodeRange{block.code.start, std::min(block.code.end, address)};
  };
  const auto note_join = [&](std::uint64_t address, X86Instruction instruction) {
    if (instruction.flow == Flow::jumps) {
      cut_at(address + instruction.size + instruction.distance);
    }
  };
  bool is_instruction = false;
  CodeRange other_part;
  const auto note = [&](std::uint64_t address, X86Instruction instruction) {
    is_instruction |= address == call;
    const std::uint64_t next = address + instruction.size;
    if (instruction.flow != Flow::goes_on && address != call) {
      cut_at(address < call ? next : address);
    }
    // A jump by one fixed pointer is a call of another function.
    block.are_joins_known &= instruction.flow != Flow::jumps_anywhere || instruction.relative_operand != 0;
    note_join(address, instruction);
    // The compiler may have split rare paths off, which come back.
    if (const std::uint64_t target = next + instruction.distance;
        instruction.flow == Flow::jumps && !function.contains(target) && !other_part.contains(target)) {
      other_part = function_around(target);
      block.are_joins_known &= visit_instructions(other_part, note_join);
    }
  };
  block.is_function_all_code = visit_instructions(function, note);
  return is_instruction ? std::optional(block) : std::nullopt;
}

std::optional<long> find_number(const BasicBlock& block, std::uint64_t call) {
  X86Accumulator accumulator;
  visit_instructions({block.code.start, call}, [&](std::uint64_t address, X86Instruction /*unused*/) {
    accumulator.follow(code_at(address));
  });
  return accumulator.constant();
}

/// In the place of one long instruction, a jump is safe whatever else leads into the block. Over several, it
/// is only if nothing does. Those include the call only if they must, since threads wait there, and no
/// debugger can unwind a detour.
CodeRange find_code_for_detour(const BasicBlock& block, std::uint64_t call) {
  const std::uint64_t after_call = call + system_call_instruction.size();
  CodeRange over_one;
  CodeRange over_several;
  CodeRange over_call;
  visit_instructions(block.code, [&](std::uint64_t address, X86Instruction instruction) {
    const std::uint64_t next = address + instruction.size;
    if (address < call && call - address <= longest_preparation) {
      over_one = address + jump_size <= next ? CodeRange{address, after_call} : over_one;
      over_several = address + jump_size <= call ? CodeRange{address, after_call} : over_several;
    } else if (address >= call && over_call.end == 0 && block.code.start + jump_size <= next) {
      over_call = {block.code.start, next};
    }
  });
  if (over_one.end != 0 || !block.are_joins_known) {
    return over_one;
  }
  return over_several.end != 0 ? over_several : over_call;
}

/// Whether plain moves lead from `start` to the call, and load a number that may be that of a change.
bool prepares_change(const std::uint8_t* start, const std::uint8_t* call) {
  // Data often look like one or two moves, but seldom with a return after the call.
  const int fewest_with_open_number = call[system_call_instruction.size()] == 0xc3 ? 1 : 3;
  X86Accumulator accumulator;
  int count = 0;
  for (; start < call && accumulator.follow(start); ++count) {
    start += decode_x86(start).value_or(X86Instruction{.size = longest_preparation + 1}).size;
  }
  if (const std::optional<long> number = accumulator.constant()) {
    return start == call && (is_old_call(call) ? *number > 0 && *number < 512 : may_change_file(*number));
  }
  return start == call && !is_old_call(call) && accumulator.is_copy() && count >= fewest_with_open_number;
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
  for (const std::uint8_t* start = bytes - longest_preparation; start < bytes; ++start) {
    if (prepares_change(start, bytes)) {
      return true;
    }
  }
  return false;
}

std::optional<InlineCall> examine_call(FunctionFinder function_around, std::uint64_t address) {
  const std::optional<BasicBlock> block = find_block(function_around, address);
  if (!block) {
    return std::nullopt;
  }
  if (is_old_call(code_at(address))) {
    return InlineCall{address};
  }
  return InlineCall{address, find_number(*block, address),
                    block->is_function_all_code ? find_code_for_detour(*block, address) : CodeRange{}};
}

}  // namespace ductile::undo::hook

#endif
