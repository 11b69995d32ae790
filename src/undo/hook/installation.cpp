// Finds the C library's functions, and overwrites their entries with jumps.

#include <initializer_list>

#include "undo/hook/descriptor_cache.hpp"
#include "undo/hook/dynamic_section.hpp"
#include "undo/hook/generated_code.hpp"
#include "undo/hook/hook.hpp"
#include "undo/hook/identities.hpp"
#include "undo/hook/inline_calls.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/machine_code.hpp"
#include "undo/hook/recorder_link.hpp"
#include "undo/hook/replacements.hpp"

namespace ductile::undo::hook {
namespace {

struct Symbol {
  Elf64_Addr address;
  Elf64_Xword size;
};

/// The functions of a part of the C library, in the order of the replacements. One that it lacks has size 0.
using Entries = std::array<Symbol, most_replacements>;
constinit Entries libc_entries{};
constinit Entries libpthread_entries{};
/// From libc's start to its data.
constinit Symbol libc_code{};
constinit Elf64_Addr libpthread_base = 0;
constinit bool is_this_copy_installed = false;

bool is_libc(const link_map& object) {
  return are_equal(base_name(object.l_name), "libc.so.6");
}

bool lies_within(const Symbol& code, Elf64_Addr address) {
  return address > code.address && address < code.address + code.size;
}

const Symbol* find_entry_around(Elf64_Addr address) {
  for (const Entries* entries : {&libc_entries, &libpthread_entries}) {
    for (const Symbol& entry : *entries) {
      if (lies_within(entry, address)) {
        return &entry;
      }
    }
  }
  return nullptr;
}

const Elf64_Sym* find_symbol(const link_map& object, const char* name) {
  const auto* table = dynamic_table<std::uint32_t>(object, DT_GNU_HASH);
  if (table == nullptr) {
    return nullptr;
  }
  const auto* symbols = dynamic_table<Elf64_Sym>(object, DT_SYMTAB);
  const auto* names = dynamic_table<char>(object, DT_STRTAB);
  std::uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) {
    hash = hash * 33 + *letter;
  }
  const std::uint32_t* buckets = table + 4 + std::size_t{2} * table[2];
  const std::uint32_t* chains = buckets + table[0];
  for (std::uint32_t index = buckets[hash % table[0]]; index != 0; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && are_equal(names + symbol.st_name, name)) {
      return &symbol;
    }
    if ((chains[index - table[1]] & 1) != 0) {
      break;
    }
  }
  return nullptr;
}

Symbol look_up(const link_map& object, const char* name) {
  const Elf64_Sym* symbol = find_symbol(object, name);
  return symbol != nullptr ? Symbol{object.l_addr + symbol->st_value, symbol->st_size} : Symbol{};
}

/// The jump in libc's first entry shows that all are in place, so it is written last.
bool write_jumps(const Entries& entries) {
  const std::span<const Replacement> replacements = list_replacements();
  for (std::size_t index = replacements.size(); index-- > 0;) {
    if (entries[index].size >= sizeof(Jump) &&
        !overwrite(entries[index].address, Jump{.target = replacements[index].function})) {
      return false;
    }
  }
  return true;
}

/// From glibc 2.41 on, an entry that is a cancellation point leaves its system call to two nameless
/// functions. Their frames are small, so the entry's return address is near the top of the stack.
bool is_called_by_entry(const InterruptedCode& code) {
  constexpr int words_of_frames = 16;
  for (int word = 0; word < words_of_frames; ++word) {
    if (find_entry_around(without_signature(code.stack[word])) != nullptr) {
      return true;
    }
  }
  return find_entry_around(without_signature(code.link)) != nullptr;
}

void log_lasting_changes() {
  log_shared_mappings();
  report_changeable_code();
  report_unseen_code();
}

constexpr Controls own_controls{
    .attach = [](const char* recorder) { return reset_descriptor_cache() && attach_to_recorder(recorder); },
    .detach = detach_from_recorder,
    .log_lasting_changes = log_lasting_changes,
    .count_kept_links = count_kept_links,
    .translate_pids = [](const PidTranslation& translation) { pid_translation = translation; },
    .show_true_identities = show_true_identities,
    .note_identity = note_identity,
    .keep_noted_identities = keep_noted_identities,
    .defer_signal = defer_signal,
    .follow_object = divert_inline_calls};

}  // namespace

void* find_function(const link_map& object, const char* name) {
  return reinterpret_cast<void*>(look_up(object, name).address);
}

bool is_part_of_c_library(const link_map& object) {
  return is_libc(object) || are_equal(base_name(object.l_name), "libpthread.so.0");
}

void locate_entries(const link_map& part) {
  for (std::size_t index = 0; const Replacement& replacement : list_replacements()) {
    (is_libc(part) ? libc_entries : libpthread_entries)[index++] = look_up(part, replacement.name);
  }
  LibraryServices& services = library_services();
  if (const Symbol test = look_up(part, "pthread_testcancel"); test.size != 0) {
    services.test_cancel = reinterpret_cast<void (*)()>(test.address);
  }
  if (is_libc(part)) {
    libc_code = {part.l_addr, reinterpret_cast<Elf64_Addr>(part.l_ld) - part.l_addr};
    services.errno_location = reinterpret_cast<int* (*)()>(look_up(part, "__errno_location").address);
    services.set_cancel_type =
        reinterpret_cast<int (*)(int, int*)>(look_up(part, "pthread_setcanceltype").address);
    services.controls = &own_controls;
  } else {
    libpthread_base = part.l_addr;
  }
}

bool is_located(const link_map& object) {
  return object.l_addr != 0 && (object.l_addr == libc_code.address || object.l_addr == libpthread_base);
}

const Controls* find_installed() {
  const auto* entry = reinterpret_cast<const Jump*>(libc_entries.front().address);
  if (entry == nullptr || !entry->is_in_place()) {
    return nullptr;
  }
  const long controls = entry->target(controls_query, 0, 0, 0, 0, 0);
  return is_error(controls) ? nullptr : reinterpret_cast<const Controls*>(controls);
}

bool is_within_entry(const ucontext_t& frame) {
  const InterruptedCode code = locate(frame);
  if (const Symbol* entry = find_entry_around(code.next_instruction)) {
    return !is_past_change(frame) || code.next_instruction < entry->address + sizeof(Jump);
  }
  return lies_within(libc_code, code.next_instruction) && !is_past_change(frame) && is_called_by_entry(code);
}

const Controls* install() {
  is_this_copy_installed = libc_entries.front().size != 0 && reset_descriptor_cache() &&
                           write_jumps(libpthread_entries) && write_jumps(libc_entries);
  return is_this_copy_installed ? &own_controls : nullptr;
}

void install_at_start(const link_map& part, char** environment) {
  locate_entries(part);
  const char* recorder = nullptr;
  for (char** variable = environment; *variable != nullptr && recorder == nullptr; ++variable) {
    const char* rest = after(*variable, recorder_variable);
    recorder = rest != nullptr && *rest == '=' ? rest + 1 : nullptr;
  }
  if (recorder == nullptr || (is_libc(part) && !attach_to_recorder(recorder))) {
    return;
  }
  const bool is_done = is_libc(part) ? find_installed() != nullptr || install() != nullptr
                                     : !is_this_copy_installed || write_jumps(libpthread_entries);
  if (!is_done) {
    ChangeScope().note_missed_change();
  } else if (is_libc(part)) {
    divert_inline_calls_before(part, environment);
  }
}

}  // namespace ductile::undo::hook
