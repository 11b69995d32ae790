#include "undo/hook/inline_calls.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "undo/hook/detours.hpp"
#include "undo/hook/dynamic_section.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/memory_map.hpp"
#include "undo/hook/recorder_link.hpp"

namespace ductile::undo::hook {
namespace {

/// What is left of the latest page for detours.
constinit CodeRange room_for_detours;
/// The name of an object with a call that has got no detour.
constinit std::array<char, NAME_MAX + 1> unseen_object{};

constexpr ParkedThreadTest none_is_parked = [](std::uint64_t /*start*/, std::uint64_t /*end*/) {
  return false;
};

bool is_in_reach(std::uint64_t from, std::uint64_t to) {
  return std::max(from, to) - std::min(from, to) < reach_of_jump;
}

/// A page below the call is preferred, since the heap and the stack grow into the gaps above.
std::uint64_t find_free_page_near(std::uint64_t call) {
  std::uint64_t page = 0;
  std::uint64_t gap = 1 << 20;
  visit_mappings([&](const MappedRange& next) {
    if (gap < next.range.start && next.range.start <= call) {
      page = next.range.start - smallest_page;
    } else if (gap < next.range.start && (page == 0 || (page < call && !is_in_reach(call, page)))) {
      page = gap;
    }
    gap = std::max(gap, next.range.end);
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

/// The loader will yet change such code, and would not change a detour's copy of it.
bool has_relocations_in_code(const link_map& object) {
  return dynamic_entry(object, DT_TEXTREL).d_tag == DT_TEXTREL;
}

/// `copy` has the bytes at the address. Returns false if they are a call that may change a file unseen.
bool follow_call(const LoadedObject& object, std::uint64_t address, const std::uint8_t* copy,
                 ParkedThreadTest is_parked_within) {
  const auto function_around = [&](std::uint64_t within) { return object.function_around(within); };
  const std::optional<InlineCall> call =
      function_around(address).contains(address) ? examine_call(function_around, address) : std::nullopt;
  if (!call) {
    return !looks_like_change(copy);
  }
  if (call->number && !is_file_call(*call->number)) {
    return true;
  }
  const std::uint64_t start = call->code.start;
  const bool is_safe = start != 0 && !is_parked_within(start + 1, start + jump_size) &&
                       !has_relocations_in_code(object.description());
  const std::uint64_t place = is_safe ? allocate_detour(address) : 0;
  return (place != 0 && divert(call->code, place)) || (call->number && !may_change_file(*call->number));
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

bool follow_calls_in(const LoadedObject& object, const Elf64_Phdr& segment,
                     ParkedThreadTest is_parked_within) {
  constexpr std::uint64_t step = 32 << 10;
  // A call near the edge of a step needs the bytes beyond it.
  alignas(16) static constinit std::array<std::uint8_t, step + 2 * longest_preparation> buffer{};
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
            may_be_instruction(code + at)) {
          are_all_seen &=
              follow_call(object, object.address_of(segment) + offset + at, code + at, is_parked_within);
        }
      }
    }
  }
  return are_all_seen;
}

/// The program's C library has its entries replaced, the loader and the vDSO change no file, and Ductile's
/// own inline calls are meant to pass the hook.
bool is_exempt(const link_map& object) {
  const char* name = base_name(object.l_name);
  return object.l_ld == nullptr || is_located(object) || is_name_of_loader(name) ||
         after(name, "linux-vdso") != nullptr || after(name, "libductile_") != nullptr ||
         find_function(object, "MPIX_Reinit") != nullptr;
}

bool is_code(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X);
}

[[gnu::noinline]] void note_unseen(const char* path) {
  std::array<char, PATH_MAX> target{};
  const bool is_link = system_call(SYS_readlinkat, AT_FDCWD, path, target.data(), target.size() - 1) > 0;
  append(unseen_object, 0, base_name(is_link ? target.data() : path));
}

void follow_calls_of(const LoadedObject& object, ParkedThreadTest is_parked_within) {
  if (is_exempt(object.description())) {
    return;
  }
  for (const Elf64_Phdr& segment : object.segments()) {
    if (is_code(segment) && !follow_calls_in(object, segment, is_parked_within)) {
      note_unseen(object.description().l_name);
    }
  }
}

}  // namespace

void divert_inline_calls(const link_map& object) {
  follow_calls_of(LoadedObject(object.l_addr, object.l_name), none_is_parked);
  report_unseen_code();
}

void divert_inline_calls_before(const link_map& object, char** environment) {
  const std::uint64_t head = auxiliary_value(environment, AT_PHDR) / smallest_page * smallest_page;
  follow_calls_of(LoadedObject(head, "/proc/self/exe"), none_is_parked);
  for (const link_map* earlier = object.l_prev; earlier->l_prev != nullptr; earlier = earlier->l_prev) {
    follow_calls_of(LoadedObject(earlier->l_addr, earlier->l_name), none_is_parked);
  }
  report_unseen_code();
}

// The loader lists only the objects of the caller's namespace. So they are found by the mappings of their
// code, each of which follows that of its file's start.
void divert_all_inline_calls(ParkedThreadTest is_parked_within) {
  std::uint64_t head = 0;
  std::uint64_t inode = 0;
  const bool is_listed = visit_mappings([&](const MappedRange& next) {
    const bool is_executable = next.rights[2] == 'x';
    if (next.inode == 0 || next.rights[0] != 'r' || next.rights[3] != 'p') {
      return;
    }
    if (next.offset == 0 && next.rights[1] != 'w' && (!is_executable || next.inode != inode)) {
      head = next.range.start;
      inode = next.inode;
    }
    if (is_executable && next.inode == std::exchange(inode, 0)) {
      const LoadedObject object(head, next.path.data());
      const auto code = std::ranges::find_if(object.segments(), is_code);
      if (code != object.segments().end() && next.range.contains(object.address_of(*code))) {
        follow_calls_of(object, is_parked_within);
      }
    }
  });
  if (!is_listed) {
    note_unseen("/proc/self/exe");
  }
}

void report_unseen_code() {
  if (unseen_object[0] != '\0') {
    Request request{Request::Kind::run_unseen_code};
    request.names[0] = unseen_object;
    ChangeScope().ask(request);
  }
}

}  // namespace ductile::undo::hook
