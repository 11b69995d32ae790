#include "undo/hook/inline_calls.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/checked.hpp"
#include "undo/hook/call_search.hpp"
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

constexpr ThreadMover no_thread_is_parked = [](FunctionRef<std::uint64_t(std::uint64_t)> /*unused*/) {};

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

/// The loader or the program may yet change other code, and would not change a detour's copy of it.
bool is_constant(const LoadedObject& object, const Elf64_Phdr& segment) {
  return segment.p_flags == (PF_R | PF_X) && dynamic_entry(object.description(), DT_TEXTREL).d_tag == DT_NULL;
}

bool is_harmless(const InlineCall& call) {
  return call.number && !may_change_file(*call.number);
}

/// What may be code around an address that the unwinding tables do not cover: from the function before it, or
/// from the zeros that pad that one's section, up to the next. Empty if its start is far away.
CodeRange find_code_between_functions(const LoadedObject& object, const Elf64_Phdr& segment,
                                      std::uint64_t address) {
  constexpr std::uint64_t farthest = 64 << 10;
  constexpr std::uint64_t longest_instruction = 15;
  CodeRange code = object.stretch_around(address);
  if (code.start < object.address_of(segment) || address - code.start > farthest) {
    return {};
  }
  for (std::uint64_t next = object.function_around(code.start).end;
       next != 0 && next < address && *reinterpret_cast<const std::uint8_t*>(next) == 0;) {
    code.start = ++next;
  }
  code.start = code.start / instruction_alignment * instruction_alignment;
  const std::uint64_t end = object.address_of(segment) + segment.p_filesz;
  code.end =
      std::min({code.end, address + farthest, end, round_up(end, smallest_page) - longest_instruction});
  return code;
}

/// Hand-written assembly often has no unwinding tables. It gets no detour, since it could be data.
bool is_harmless_outside_tables(const LoadedObject& object, const Elf64_Phdr& segment, std::uint64_t address,
                                const std::uint8_t* copy) {
  const CodeRange code = find_code_between_functions(object, segment, address);
  const auto code_around = [&](std::uint64_t within) {
    return code.contains(within) ? code : object.function_around(within);
  };
  const std::optional<InlineCall> call =
      code.contains(address) ? examine_call(code_around, address) : std::nullopt;
  return call ? is_harmless(*call) : !looks_like_change(copy);
}

/// `copy` has the bytes at the address. Returns false if they are a call that may change a file unseen.
bool follow_call(const LoadedObject& object, const Elf64_Phdr& segment, std::uint64_t address,
                 const std::uint8_t* copy, ThreadMover move_threads) {
  const std::optional<InlineCall> call =
      examine_call([&](std::uint64_t within) { return object.function_around(within); }, address);
  if (!call) {
    return !looks_like_change(copy);
  }
  if (call->number && !is_file_call(*call->number)) {
    return true;
  }
  const bool can_divert = call->code.end != 0 && is_constant(object, segment);
  const std::uint64_t place = can_divert ? allocate_detour(address) : 0;
  if (place == 0 || !divert(*call, place)) {
    return is_harmless(*call);
  }
  move_threads([&](std::uint64_t next) { return address_after_diversion(*call, place, next); });
  return true;
}

bool follow_calls_in(const LoadedObject& object, const Elf64_Phdr& segment, ThreadMover move_threads) {
  // The loader's lock, or the parking of all other threads, guards it.
  static constinit CallSearch<32 << 10> search;
  bool are_all_seen = true;
  const auto read = [&](std::uint64_t offset, std::span<std::uint8_t> bytes) {
    return object.read(segment, offset, bytes);
  };
  const auto follow = [&](std::uint64_t offset, const std::uint8_t* copy) {
    const std::uint64_t address = object.address_of(segment) + offset;
    are_all_seen &= object.function_around(address).contains(address)
                        ? follow_call(object, segment, address, copy, move_threads)
                        : is_harmless_outside_tables(object, segment, address, copy);
  };
  return search.run(segment.p_filesz, read, follow) && are_all_seen;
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
  return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
}

void follow_calls_of(const LoadedObject& object, ThreadMover move_threads) {
  if (is_exempt(object.description())) {
    return;
  }
  for (const Elf64_Phdr& segment : object.segments()) {
    if (is_code(segment) && !follow_calls_in(object, object.without_constants(segment), move_threads)) {
      note_unseen_code(object.description().l_name);
    }
  }
}

/// The loader lists only the objects of the caller's namespace, and does not tell where each starts. So they
/// are found by the mappings of their code, each of which follows that of its file's start.
template <class Visit>
void visit_loaded_objects(Visit visit) {
  std::uint64_t head = 0;
  std::uint64_t inode = 0;
  const bool is_listed = visit_mappings([&](const MappedRange& next) {
    if (next.inode == 0 || next.rights[0] != 'r' || next.is_shared()) {
      return;
    }
    if (next.offset == 0 && !next.is_writable() && (!next.is_executable() || next.inode != inode)) {
      head = next.range.start;
      inode = next.inode;
    }
    if (next.is_executable() && next.inode == std::exchange(inode, 0)) {
      const LoadedObject object(head, next.path.data());
      const auto code = std::ranges::find_if(object.segments(), is_code);
      if (code != object.segments().end() && next.range.contains(object.address_of(*code))) {
        visit(object);
      }
    }
  });
  if (!is_listed) {
    note_unseen_code("/proc/self/exe");
  }
}

void follow_library(const link_map& library) {
  if (is_exempt(library)) {
    return;
  }
  const auto is_it = [&](const LoadedObject& object) { return object.description().l_ld == library.l_ld; };
  if (const LoadedObject object(library.l_addr, library.l_name); is_it(object)) {
    return follow_calls_of(object, no_thread_is_parked);
  }
  // A library that was linked for an address of its own does not start at its base.
  visit_loaded_objects([&](const LoadedObject& object) {
    if (is_it(object)) {
      follow_calls_of(object, no_thread_is_parked);
    }
  });
}

}  // namespace

void divert_inline_calls(const link_map& object) {
  follow_library(object);
  report_unseen_code();
}

void divert_inline_calls_before(const link_map& object, char** environment) {
  const std::uint64_t head = auxiliary_value(environment, AT_PHDR) / smallest_page * smallest_page;
  follow_calls_of(LoadedObject(head, "/proc/self/exe"), no_thread_is_parked);
  for (const link_map* earlier = object.l_prev; earlier->l_prev != nullptr; earlier = earlier->l_prev) {
    follow_library(*earlier);
  }
  report_unseen_code();
}

void divert_all_inline_calls(ThreadMover move_threads) {
  visit_loaded_objects([&](const LoadedObject& object) { follow_calls_of(object, move_threads); });
}

[[gnu::noinline]] void note_unseen_code(const char* path) {
  std::array<char, PATH_MAX> target{};
  const bool is_link = system_call(SYS_readlinkat, AT_FDCWD, path, target.data(), target.size() - 1) > 0;
  append(unseen_object, 0, base_name(is_link ? target.data() : path));
}

void report_unseen_code() {
  if (unseen_object[0] != '\0') {
    Request request{Request::Kind::run_unseen_code};
    request.names[0] = unseen_object;
    ChangeScope().ask(request);
  }
}

}  // namespace ductile::undo::hook
