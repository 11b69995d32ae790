#include "undo/hook/generated_code.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "base/checked.hpp"
#include "undo/hook/call_search.hpp"
#include "undo/hook/inline_calls.hpp"
#include "undo/hook/recorder_link.hpp"

namespace ductile::undo::hook {
namespace {

long open_own_memory() {
  return system_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
}

/// Tools rewrite the code of loaded objects, whose calls have been dealt with.
bool is_in_loaded_object(std::uint64_t address) {
  const ChangeScope keeps_descriptor_out_of_checkpoints;
  bool is_in_one = false;
  visit_mappings([&](const MappedRange& next) {
    is_in_one |= next.range.contains(address) && next.inode != 0 && !next.is_shared();
  });
  return is_in_one;
}

/// Some compilers change the rights for each loop that they compile, so this reads the code in place if it
/// can.
std::uint64_t find_change_in(CodeRange code) {
  CallSearch<smallest_page> search;
  if (code.end > code.start && compare_word(code.end - 4, 0) != -EFAULT) {
    return search.find_change(code, [](std::uint64_t address, std::span<std::uint8_t> bytes) {
      std::memcpy(bytes.data(), reinterpret_cast<const void*>(address), bytes.size());
      return true;
    });
  }
  const ChangeScope keeps_descriptor_out_of_checkpoints;
  const OwnDescriptor memory(open_own_memory());
  return search.find_change_through(memory.get(), code);
}

[[gnu::noinline]] void search(CodeRange code, bool may_be_loaded_object) {
  const std::uint64_t call = find_change_in(code);
  if (call != 0 && !(may_be_loaded_object && is_in_loaded_object(call))) {
    note_unseen_code("/proc/self/exe");
  }
}

void have_recorder_search() {
  const ChangeScope scope;
  if (const OwnDescriptor memory(open_own_memory()); memory) {
    scope.ask({Request::Kind::watch_code}, memory.get());
  }
}

}  // namespace

void follow_new_code(const Call& call, long result) {
  const bool is_new_mapping = call.number == SYS_mmap;
  const int flags = is_new_mapping ? call.integer(3) : 0;
  const auto start = static_cast<std::uint64_t>(is_new_mapping ? result : call.arguments[0]);
  const bool is_changeable = (call.integer(2) & PROT_WRITE) != 0 || (flags & MAP_SHARED) != 0;
  if (is_changeable) {
    have_recorder_search();
  }
  if (is_new_mapping ? (flags & (MAP_ANONYMOUS | MAP_SHARED)) == 0 : !is_changeable) {
    search({start, start + round_up<std::uint64_t>(call.arguments[1], smallest_page)}, !is_new_mapping);
    report_unseen_code();
  }
}

void search_all_generated_code() {
  visit_mappings([](const MappedRange& next) {
    // The kernel's own code has a name in brackets.
    const bool is_of_no_file = next.path[0] == '\0' || after(next.path.data(), "[anon:") != nullptr;
    if (next.is_executable() && !next.is_writable() && is_of_no_file) {
      search(next.range, false);
    }
  });
}

void report_changeable_code() {
  bool has_any = false;
  visit_mappings([&](const MappedRange& next) { has_any |= holds_changeable_code(next); });
  if (has_any) {
    have_recorder_search();
  }
}

}  // namespace ductile::undo::hook
