#pragma once

// A detour leads an inline system call to the hook. A jump takes the place of instructions just before the
// call or around it, and the detour carries those out. A call that concerns no file is then made as it was.

#include <array>
#include <cstdint>
#include <optional>

#include "base/function_ref.hpp"
#include "undo/hook/loaded_object.hpp"

namespace ductile::undo::hook {

#if defined(__x86_64__)
inline constexpr std::array<std::uint8_t, 2> system_call_instruction{0x0f, 0x05};
/// `int $0x80` makes the calls of 32-bit programs, whose numbers differ.
inline constexpr std::array<std::uint8_t, 2> old_call_instruction{0xcd, 0x80};
inline constexpr std::uint64_t instruction_alignment = 1;
inline constexpr std::uint64_t jump_size = 5;
inline constexpr std::uint64_t reach_of_jump = 2000 << 20;
#else
inline constexpr std::array<std::uint8_t, 4> system_call_instruction{0x01, 0x00, 0x00, 0xd4};
inline constexpr auto old_call_instruction = system_call_instruction;
inline constexpr std::uint64_t instruction_alignment = 4;
inline constexpr std::uint64_t reach_of_jump = 127 << 20;
#endif

/// How far before a system call its detour may begin.
inline constexpr int longest_preparation = 64;

using Detour = std::array<std::uint8_t, 128>;

struct InlineCall {
  std::uint64_t address = 0;
  /// If the code leaves no doubt about it.
  std::optional<long> number;
  /// The instructions that a detour would carry out. Empty if a jump has no safe place.
  CodeRange code;
};

/// These two look at a copy of the bytes of a system call instruction, of `longest_preparation` before
/// them, and of one after. The first rules out most of those that are only part of other instructions.
bool may_be_instruction(const std::uint8_t* bytes);
/// For bytes that are not known to be code: whether plain moves lead up to them, and load a number that is,
/// or may be, that of a change.
bool looks_like_change(const std::uint8_t* bytes);

/// As LoadedObject::function_around.
using FunctionFinder = FunctionRef<CodeRange(std::uint64_t address)>;

/// Empty if no system call starts at the address, which lies in a function.
std::optional<InlineCall> examine_call(FunctionFinder function_around, std::uint64_t address);

/// Writes the detour at `place`, and then the jump to it. Returns false if that cannot be done.
bool divert(const InlineCall& call, std::uint64_t place);

/// Where a thread that was about to run the instruction at `address` goes on, once the call is diverted.
std::uint64_t address_after_diversion(const InlineCall& call, std::uint64_t place, std::uint64_t address);

}  // namespace ductile::undo::hook
