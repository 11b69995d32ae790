// Finds the C library's functions, and overwrites their entries with jumps.

#include <sys/mman.h>

#include "undo/hook/descriptor_cache.hpp"
#include "undo/hook/hook.hpp"
#include "undo/hook/identities.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/recorder_link.hpp"
#include "undo/hook/replacements.hpp"

namespace ductile::undo::hook {
namespace {

/// movabs $target, %rax; jmp *%rax
struct [[gnu::packed]] Jump {
  static constexpr std::uint16_t load_opcode = 0xb848;
  static constexpr std::uint16_t jump_opcode = 0xe0ff;

  std::uint16_t load = load_opcode;
  Function* target;
  std::uint16_t jump = jump_opcode;
};

struct Symbol {
  Elf64_Addr address;
  Elf64_Xword size;
};

/// The C library's functions, in the order of the replacements. A function that this C library lacks has size
/// 0.
constinit std::array<Symbol, most_replacements> entries{};

template <class Entry>
const Entry* dynamic_table(const link_map& object, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
    ++entry;
  }
  // The loader adds the base only where it can write.
  const Elf64_Addr address = entry->d_un.d_ptr;
  return reinterpret_cast<const Entry*>(address != 0 && address < object.l_addr ? address + object.l_addr
                                                                                : address);
}

Symbol look_up(const link_map& object, const char* name) {
  const auto* table = dynamic_table<std::uint32_t>(object, DT_GNU_HASH);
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
      return {object.l_addr + symbol.st_value, symbol.st_size};
    }
    if ((chains[index - table[1]] & 1) != 0) {
      break;
    }
  }
  return {};
}

bool write_jump(Elf64_Addr address, Function* target) {
  const Elf64_Addr page = address / 4096 * 4096;
  const Elf64_Addr size = address + sizeof(Jump) - page;
  if (system_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    return false;
  }
  *reinterpret_cast<Jump*>(address) = {.target = target};
  system_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC);
  return true;
}

bool is_system_call_at(Elf64_Addr address) {
  const auto* code = reinterpret_cast<const unsigned char*>(address);
  return code[0] == 0x0f && code[1] == 0x05;
}

constexpr Controls own_controls{
    .attach = [](const char* recorder) { return reset_descriptor_cache() && attach_to_recorder(recorder); },
    .detach = detach_from_recorder,
    .log_shared_mappings = log_shared_mappings,
    .count_kept_links = count_kept_links,
    .translate_pids = translate_pids,
    .show_true_identities = show_true_identities,
    .note_identity = note_identity,
    .keep_noted_identities = keep_noted_identities,
    .defer_signal = defer_signal};

}  // namespace

void locate_entries(const link_map& libc) {
  for (std::size_t index = 0; const Replacement& replacement : list_replacements()) {
    entries[index++] = look_up(libc, replacement.name);
  }
  library_services() = {reinterpret_cast<int* (*)()>(look_up(libc, "__errno_location").address),
                        reinterpret_cast<int (*)(int, int*)>(look_up(libc, "pthread_setcanceltype").address),
                        reinterpret_cast<void (*)()>(look_up(libc, "pthread_testcancel").address),
                        &own_controls};
}

const Controls* find_installed() {
  const auto* entry = reinterpret_cast<const Jump*>(entries.front().address);
  if (entry == nullptr || entry->load != Jump::load_opcode || entry->jump != Jump::jump_opcode) {
    return nullptr;
  }
  const long controls = entry->target(controls_query, 0, 0, 0, 0, 0);
  return is_error(controls) ? nullptr : reinterpret_cast<const Controls*>(controls);
}

bool is_within_entry(const ucontext_t& frame) {
  const auto next = static_cast<Elf64_Addr>(frame.uc_mcontext.gregs[REG_RIP]);
  // The `syscall` instruction leaves its return address in rcx. A call that is to be restarted has been
  // blocked, and so is not on a file.
  const auto last_return = static_cast<Elf64_Addr>(frame.uc_mcontext.gregs[REG_RCX]);
  for (const Symbol& entry : entries) {
    if (next > entry.address && next < entry.address + entry.size) {
      const bool has_called =
          (last_return == next || last_return == next + 2) && is_system_call_at(last_return - 2);
      return !has_called || next < entry.address + sizeof(Jump);
    }
  }
  return false;
}

const Controls* install() {
  if (entries.front().size == 0 || !reset_descriptor_cache()) {
    return nullptr;
  }
  // The jump in the first entry shows that all are in place, so it is written last.
  const std::span<const Replacement> replacements = list_replacements();
  for (std::size_t index = replacements.size(); index-- > 0;) {
    if (entries[index].size >= sizeof(Jump) &&
        !write_jump(entries[index].address, replacements[index].function)) {
      return nullptr;
    }
  }
  return &own_controls;
}

void install_at_start(const link_map& libc, char** environment) {
  for (; *environment != nullptr; ++environment) {
    const char* rest = after(*environment, recorder_variable);
    if (rest != nullptr && *rest == '=' && attach_to_recorder(rest + 1)) {
      locate_entries(libc);
      if (find_installed() == nullptr && install() == nullptr) {
        ChangeScope().note_missed_change();
      }
      return;
    }
  }
}

}  // namespace ductile::undo::hook
