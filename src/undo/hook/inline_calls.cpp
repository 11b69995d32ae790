#include "undo/hook/inline_calls.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/launch_names.hpp"
#include "undo/hook/detours.hpp"
#include "undo/hook/hook.hpp"

namespace ductile::undo::hook {
namespace {

/// What is left of the latest page for detours.
constinit CodeRange room_for_detours;

bool is_in_reach(std::uint64_t from, std::uint64_t to) {
  return std::max(from, to) - std::min(from, to) < reach_of_jump;
}

/// Calls `visit` with each range that is free between the mappings, from the lowest on.
template <class Visit>
void visit_gaps(Visit visit) {
  constexpr std::uint64_t lowest_address = 1 << 20;
  const OwnDescriptor maps(system_call(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::uint64_t previous_end = lowest_address;
  std::array<std::uint64_t, 2> bounds{};
  std::size_t field = 0;
  std::array<char, 1024> text{};
  for (long size = 0; (size = system_call(SYS_read, maps.get(), text.data(), text.size())) > 0;) {
    for (const char letter : std::span(text).first(size)) {
      if (letter == '\n') {
        if (bounds[0] > previous_end) {
          visit(CodeRange{previous_end, bounds[0]});
        }
        previous_end = std::max(previous_end, bounds[1]);
        bounds = {};
        field = 0;
      } else if (letter == '-' || letter == ' ') {
        ++field;
      } else if (field < bounds.size()) {
        bounds[field] = bounds[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
      }
    }
  }
}

/// A page below the call is preferred, since the heap and the stack grow into the gaps above.
std::uint64_t find_free_page_near(std::uint64_t call) {
  std::uint64_t page = 0;
  visit_gaps([&](CodeRange gap) {
    if (gap.end <= call) {
      page = gap.end - smallest_page;
    } else if (page == 0 || (page < call && !is_in_reach(call, page))) {
      page = gap.start;
    }
  });
  return page;
}

/// Returns 0 if there is no room within reach of the call.
std::uint64_t allocate_detour(std::uint64_t call) {
  if (room_for_detours.start == room_for_detours.end || !is_in_reach(call, room_for_detours.start)) {
    const long page = system_call(SYS_mmap, find_free_page_near(call), smallest_page, PROT_READ | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_error(page)) {
      return 0;
    }
    room_for_detours = {static_cast<std::uint64_t>(page), page + smallest_page};
  }
  const std::uint64_t place = room_for_detours.start;
  room_for_detours.start += sizeof(Detour);
  return is_in_reach(call, place) ? place : 0;
}

/// Returns false only for a call that needs a detour and gets none.
bool divert_if_file_call(const LoadedObject& object, std::uint64_t address) {
  const CodeRange call = find_inline_call(object.function_around(address), address);
  if (call.end == 0) {
    return true;
  }
  const std::uint64_t place = allocate_detour(address);
  return place != 0 && divert(call, place);
}

using ByteVector [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = std::uint8_t;

/// Whether a system call instruction may start in the first 16 bytes.
bool may_hold_system_call(const std::uint8_t* code) {
  using WordVector [[gnu::vector_size(16)]] = std::uint64_t;
  const auto& firsts = *reinterpret_cast<const ByteVector*>(code);
  const auto& lasts = *reinterpret_cast<const ByteVector*>(code + system_call_instruction.size() - 1);
  const auto matches = reinterpret_cast<WordVector>((firsts == system_call_instruction.front()) &
                                                    (lasts == system_call_instruction.back()));
  return (matches[0] | matches[1]) != 0;
}

bool is_system_call(const std::uint8_t* code) {
  return std::ranges::mismatch(system_call_instruction, std::span(code, system_call_instruction.size()))
             .in1 == system_call_instruction.end();
}

bool divert_calls_in(const LoadedObject& object, const Elf64_Phdr& segment) {
  constexpr std::uint64_t step = 32 << 10;
  // Each step's code has what comes before and after it around it.
  static constinit std::array<std::uint8_t, longest_preparation + step + 2 * sizeof(ByteVector)> buffer{};
  std::uint8_t* const code = &buffer[longest_preparation];
  bool are_all_seen = true;
  for (std::uint64_t offset = 0; offset < segment.p_filesz; offset += step) {
    const std::uint64_t before = std::min<std::uint64_t>(offset, longest_preparation);
    const std::uint64_t size = std::min(segment.p_filesz - offset, step + system_call_instruction.size() - 1);
    if (!object.read(segment, offset - before, {code - before, code + size})) {
      return false;
    }
    for (std::uint64_t block = 0; block < std::min(size, step); block += sizeof(ByteVector)) {
      if (!may_hold_system_call(code + block)) [[likely]] {
        continue;
      }
      for (std::uint64_t at = block; at < block + sizeof(ByteVector); ++at) {
        if (at + system_call_instruction.size() <= size && is_system_call(code + at) &&
            seems_to_be_file_call(code + at)) {
          are_all_seen &= divert_if_file_call(object, object.address_of(segment) + offset + at);
        }
      }
    }
  }
  return are_all_seen;
}

/// The C library has its entries replaced, the loader changes no file, and Ductile's own inline calls are
/// meant to pass the hook.
bool is_exempt(const link_map& object) {
  const char* name = base_name(object.l_name);
  return is_part_of_c_library(object) || after(name, "ld-") != nullptr ||
         are_equal(name, companion_library) || find_function(object, "MPIX_Reinit") != nullptr;
}

/// The loader will yet change such code, and would not change a detour's copy of it.
bool has_relocations_in_code(const link_map& object) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != DT_TEXTREL) {
    ++entry;
  }
  return entry->d_tag == DT_TEXTREL;
}

}  // namespace

bool divert_inline_calls(const link_map& object) {
  // A thread may have been parked while it unloads the object.
  if (!os::is_readable(reinterpret_cast<std::uint64_t>(object.l_ld)) || is_exempt(object) ||
      has_relocations_in_code(object)) {
    return true;
  }
  const LoadedObject loaded(object);
  bool are_all_seen = true;
  for (const Elf64_Phdr& segment : loaded.segments()) {
    if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X)) {
      are_all_seen &= divert_calls_in(loaded, segment);
    }
  }
  return are_all_seen;
}

}  // namespace ductile::undo::hook
