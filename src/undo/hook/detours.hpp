#pragma once

// A detour leads an inline system call to the hook. One instruction of the program becomes a jump to it, and
// all others stay. So a thread that is between two of them, or a jump to any, goes on as it would have.

#include <array>
#include <cstdint>

#include "undo/hook/loaded_object.hpp"

namespace ductile::undo::hook {

#if defined(__x86_64__)
inline constexpr std::array<std::uint8_t, 2> system_call_instruction{0x0f, 0x05};
inline constexpr std::uint64_t reach_of_jump = 2000 << 20;
#else
inline constexpr std::array<std::uint8_t, 4> system_call_instruction{0x01, 0x00, 0x00, 0xd4};
inline constexpr std::uint64_t reach_of_jump = 127 << 20;
#endif

/// How far before a system call its number may be loaded.
inline constexpr int longest_preparation = 64;

using Detour = std::array<std::uint8_t, 128>;

/// A quick look at a copy of the bytes before what may be a system call instruction: whether they seem to
/// load the number of a call that the hook follows.
bool seems_to_be_file_call(const std::uint8_t* instruction);

/// The instructions that a detour would carry out, which end with the system call at the address. Empty if
/// that is no such call, or has a detour already.
CodeRange find_inline_call(CodeRange function, std::uint64_t address);

/// Writes the detour at `place`, and then the jump to it. Returns false if that cannot be done.
bool divert(CodeRange call, std::uint64_t place);

}  // namespace ductile::undo::hook
