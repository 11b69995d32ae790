#include "launcher/audit/static_tls.hpp"

#include <fcntl.h>
#include <linux/limits.h>

#include "undo/hook/kernel.hpp"

namespace ductile::launcher {
namespace {

using undo::hook::after;
using undo::hook::append;
using undo::hook::system_call;

/// A library's first segment holds its ELF header.
std::size_t static_tls_of(const link_map& library) {
  bool is_static = false;
  for (const Elf64_Dyn* entry = library.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    is_static |= entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  if (!is_static || library.l_addr == 0 || *library.l_name == '\0') {
    return 0;
  }
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(library.l_addr);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(library.l_addr + header->e_phoff);
  for (unsigned index = 0; index < header->e_phnum; ++index) {
    if (segments[index].p_type == PT_TLS) {
      return segments[index].p_memsz + segments[index].p_align;
    }
  }
  return 0;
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
  while (*environment != nullptr) {
    ++environment;
  }
  const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(environment + 1);
  while (entry->a_type != AT_NULL && entry->a_type != AT_BASE) {
    ++entry;
  }
  return entry->a_un.a_val == 0;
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
  needed += static_tls_of(library);
  for (char** variable = environment; needed > usual_static_tls && *variable != nullptr; ++variable) {
    const char* tunables = after(*variable, "GLIBC_TUNABLES=");
    if (tunables != nullptr && needed > reserve_in(tunables) && !was_loader_the_command(environment)) {
      return execute_again(needed + usual_static_tls, *variable, arguments, environment);
    }
  }
}

}  // namespace ductile::launcher
