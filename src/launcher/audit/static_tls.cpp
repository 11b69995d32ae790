#include "launcher/audit/static_tls.hpp"

#include <fcntl.h>
#include <linux/limits.h>

#include <algorithm>
#include <span>

#include "undo/hook/dynamic_section.hpp"
#include "undo/hook/hook.hpp"
#include "undo/hook/loaded_object.hpp"
#include "undo/hook/machine_code.hpp"

namespace ductile::launcher {
namespace {

using undo::hook::after;
using undo::hook::append;
using undo::hook::dynamic_table;
using undo::hook::dynamic_value;
using undo::hook::system_call;

#if defined(__x86_64__)
constexpr Elf64_Xword static_tls_relocation = R_X86_64_TPOFF64;
#else
constexpr Elf64_Xword static_tls_relocation = R_AARCH64_TLS_TPREL;
#endif

std::size_t tls_size_of(const link_map& library) {
  const undo::hook::LoadedObject object(library.l_addr, library.l_name);
  const Elf64_Phdr* segment = object.find_segment(PT_TLS);
  return segment != nullptr ? segment->p_memsz + segment->p_align : 0;
}

/// Those that only add the library's base come first, and are left out.
std::span<const Elf64_Rela> relocations_of(const link_map& library) {
  return std::span(dynamic_table<Elf64_Rela>(library, DT_RELA),
                   dynamic_value(library, DT_RELASZ) / sizeof(Elf64_Rela))
      .subspan(dynamic_value(library, DT_RELACOUNT));
}

/// GNU's linker for aarch64 does not set the flag.
bool has_static_tls(const link_map& library) {
  return (dynamic_value(library, DT_FLAGS) & DF_STATIC_TLS) != 0 ||
         std::ranges::any_of(relocations_of(library), [](const Elf64_Rela& relocation) {
           return ELF64_R_TYPE(relocation.r_info) == static_tls_relocation;
         });
}

/// glibc makes a library's thread-local data static if a relocation asks for their offset. Every library has
/// one for a weak symbol of transactional memory, whose word may as well stay 0, so that one is made to ask.
void make_tls_static(const link_map& library) {
  static constinit Elf64_Addr unused_offset = 0;
  const auto* symbols = dynamic_table<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  for (const Elf64_Rela& relocation : relocations_of(library)) {
    if (undo::hook::are_equal(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                              "_ITM_registerTMCloneTable")) {
      const Elf64_Rela request{reinterpret_cast<Elf64_Addr>(&unused_offset) - library.l_addr,
                               static_tls_relocation};
      undo::hook::overwrite(reinterpret_cast<Elf64_Addr>(&relocation), request);
    }
  }
}

/// Returns how much of the static block the library is going to take.
std::size_t plan_tls(const link_map& library) {
  if (library.l_ld == nullptr || library.l_addr == 0 || *library.l_name == '\0') {
    return 0;
  }
  if (has_static_tls(library)) {
    return tls_size_of(library);
  }
  // Other thread-local data come from `malloc`, which cannot wait for its own.
  const std::size_t size = undo::hook::find_function(library, "malloc") != nullptr ? tls_size_of(library) : 0;
  if (size != 0) {
    make_tls_static(library);
  }
  return size;
}

/// The last setting in the list counts.
std::size_t reserve_in(const char* tunables) {
  std::size_t reserve = 0;
  for (; *tunables != '\0'; ++tunables) {
    if (const char* digit = after(tunables, static_tls_tunable)) {
      for (reserve = 0; *digit >= '0' && *digit <= '9'; ++digit) {
        reserve = 10 * reserve + (*digit - '0');
      }
    }
  }
  return reserve;
}

/// If the loader was itself the command, the arguments no longer include its own.
bool was_loader_the_command(char** environment) {
  return undo::hook::auxiliary_value(environment, AT_BASE) == 0;
}

void execute_again(std::size_t reserve, char*& variable, char** arguments, char** environment) {
  std::array<char, 24> digits{};
  std::size_t first = digits.size() - 1;
  for (; reserve != 0; reserve /= 10) {
    digits[--first] = static_cast<char>('0' + reserve % 10);
  }
  std::array<char, PATH_MAX> amended;
  const std::size_t length =
      append(amended, append(amended, append(amended, 0, variable), ":"), static_tls_tunable);
  std::array<char, PATH_MAX> program;
  const long end =
      system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program.data(), program.size() - 1);
  if (append(amended, length, &digits[first]) + 1 < amended.size() && end > 0) {
    program[end] = '\0';
    char* const original = variable;
    variable = amended.data();
    system_call(SYS_execve, program.data(), arguments, environment);
    variable = original;
  }
}

}  // namespace

void make_room_for_static_tls(const link_map& library, char** arguments, char** environment) {
  static constinit std::size_t needed = 0;
  needed += plan_tls(library);
  for (char** variable = environment; needed > usual_static_tls && *variable != nullptr; ++variable) {
    const char* tunables = after(*variable, "GLIBC_TUNABLES=");
    if (tunables != nullptr && needed > reserve_in(tunables) && !was_loader_the_command(environment)) {
      return execute_again(needed + usual_static_tls, *variable, arguments, environment);
    }
  }
}

}  // namespace ductile::launcher
