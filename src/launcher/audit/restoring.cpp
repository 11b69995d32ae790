#include "launcher/audit/restoring.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <string_view>

#include "image/cpu/cpu.hpp"
#include "image/plan.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::launcher {
namespace {

using undo::hook::after;
using undo::hook::system_call;

/// The restorer's code and data lie at fixed addresses, within so many bytes.
constexpr std::uint64_t restorer_size = 4 << 20;

/// Returns its entry point, or 0. It is mapped as anonymous memory, with the protection that its code needs.
std::uint64_t load_restorer(const char* path) {
  const undo::hook::OwnDescriptor file(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
  const auto read = [&](auto address, std::uint64_t size, std::uint64_t offset) {
    return system_call(SYS_pread64, file.get(), address, size, offset) == static_cast<long>(size);
  };
  Elf64_Ehdr header{};
  bool is_loaded = read(&header, sizeof header, 0) &&
                   !undo::hook::is_error(system_call(SYS_mmap, image::restorer_start, restorer_size,
                                                     PROT_READ | PROT_WRITE,
                                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  for (unsigned index = 0; is_loaded && index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    is_loaded = read(&segment, sizeof segment, header.e_phoff + index * sizeof segment);
    if (is_loaded && segment.p_type == PT_LOAD) {
      is_loaded = read(segment.p_vaddr, segment.p_filesz, segment.p_offset) &&
                  ((segment.p_flags & PF_X) == 0 ||
                   system_call(SYS_mprotect, segment.p_vaddr, segment.p_memsz, PROT_READ | PROT_EXEC) == 0);
    }
  }
  return is_loaded ? header.e_entry : 0;
}

}  // namespace

void become_restorer_if_asked(char** arguments, char** environment) {
  for (; *environment != nullptr; ++environment) {
    if (const char* rest = after(*environment, image::restorer_variable); rest != nullptr && *rest == '=') {
      if (const std::uint64_t entry = load_restorer(rest + 1)) {
        // The count of the arguments lies before them.
        image::cpu::enter_program(entry, arguments - 1);
      }
      constexpr std::string_view message = "ductile: the restart has failed: cannot load the restorer\n";
      system_call(SYS_write, 2, message.data(), message.size());
      system_call(SYS_exit_group, 1);
    }
  }
}

}  // namespace ductile::launcher
