#pragma once

// Looks through code for the bytes of system calls.

#include <algorithm>
#include <span>

#include "undo/hook/detours.hpp"

namespace ductile::undo::hook {

/// Holds `step` bytes of code at a time, and those beyond its edges that a call near one needs.
template <std::uint64_t step>
class CallSearch {
 public:
  /// Calls `visit` with the offset of each candidate among `size` bytes, and with a copy that is fit for
  /// `looks_like_change`. `read` fills a span from an offset. If that fails, this returns false.
  template <class Read, class Visit>
  bool run(std::uint64_t size, Read read, Visit visit) {
    std::uint8_t* const code = &buffer_[longest_preparation];
    std::fill(buffer_.data(), code, 0);
    for (std::uint64_t offset = 0; offset < size; offset += step) {
      const std::uint64_t before = std::min<std::uint64_t>(offset, longest_preparation);
      const std::uint64_t count = std::min(size - offset, step + system_call_instruction.size());
      if (!read(offset - before, std::span(code - before, code + count))) {
        return false;
      }
      code[count] = 0;
      for (std::uint64_t block = 0; block < std::min(count, step); block += sizeof(ByteVector)) {
        if (!may_hold_system_call(code + block)) [[likely]] {
          continue;
        }
        for (std::uint64_t at = block; at < block + sizeof(ByteVector); ++at) {
          if (at + system_call_instruction.size() <= count && is_system_call(code + at) &&
              may_be_instruction(code + at)) {
            visit(offset + at, code + at);
          }
        }
      }
    }
    return true;
  }

  /// For code that has no unwinding tables: the address of a call that looks like a change, or 0. `read`
  /// fills a span from an address.
  template <class Read>
  std::uint64_t find_change(CodeRange code, Read read) {
    std::uint64_t found = 0;
    run(
        code.end - code.start,
        [&](std::uint64_t offset, std::span<std::uint8_t> bytes) { return read(code.start + offset, bytes); },
        [&](std::uint64_t offset, const std::uint8_t* copy) {
          found = looks_like_change(copy) ? code.start + offset : found;
        });
    return found;
  }

  /// The same through a descriptor of the process's file `mem` in /proc, which reads what has no right to be
  /// read, and ends where a mapping reaches past its file.
  std::uint64_t find_change_through(int memory, CodeRange code) {
    return find_change(code, [&](std::uint64_t address, std::span<std::uint8_t> bytes) {
      const long size = system_call(SYS_pread64, memory, bytes.data(), bytes.size(), address);
      std::ranges::fill(bytes.subspan(std::max(size, 0L)), 0);
      return size > 0;
    });
  }

 private:
  using ByteVector [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = std::uint8_t;

  /// Whether a system call instruction may start in the first 16 bytes.
  static bool may_hold_system_call(const std::uint8_t* code) {
    using WordVector [[gnu::vector_size(16)]] = std::uint64_t;
    const auto& firsts = *reinterpret_cast<const ByteVector*>(code);
    const auto& lasts = *reinterpret_cast<const ByteVector*>(code + system_call_instruction.size() - 1);
    const auto matches = reinterpret_cast<WordVector>(
        ((firsts == system_call_instruction.front()) & (lasts == system_call_instruction.back())) |
        ((firsts == old_call_instruction.front()) & (lasts == old_call_instruction.back())));
    return (matches[0] | matches[1]) != 0;
  }

  static bool is_system_call(const std::uint8_t* code) {
    const auto is = [&](const auto& instruction) {
      return std::ranges::mismatch(instruction, std::span(code, instruction.size())).in1 == instruction.end();
    };
    return is(system_call_instruction) || is(old_call_instruction);
  }

  alignas(16) std::array<std::uint8_t, step + 2 * longest_preparation> buffer_{};
};

}  // namespace ductile::undo::hook
