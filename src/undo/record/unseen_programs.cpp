#include "undo/record/unseen_programs.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error_of.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::undo {
namespace {

/// Go makes its system calls itself. Its linker leaves a note whose owner is "Go".
bool has_go_note(const OpenFile& file, const Elf64_Phdr& segment) {
  std::string notes(segment.p_type == PT_NOTE ? std::min<std::size_t>(segment.p_filesz, 4096) : 0, '\0');
  file.read(segment.p_offset, std::as_writable_bytes(std::span(notes)));
  return notes.find(std::string_view("\4\0\0\0Go\0\0", 8)) != std::string::npos;
}

/// The loader brings the audit module only into a dynamic 64-bit program that gains no privilege.
bool is_closed_to_hook(const OpenFile& file) {
  Elf64_Ehdr header{};
  file.read(0, std::as_writable_bytes(std::span(&header, 1)));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return false;
  }
  std::vector<Elf64_Phdr> segments(header.e_ident[EI_CLASS] == ELFCLASS64 ? header.e_phnum : 0);
  file.read(header.e_phoff, std::as_writable_bytes(std::span(segments)));
  return (file.status().mode & (S_ISUID | S_ISGID)) != 0 ||
         std::ranges::count(segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type) == 0 ||
         std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) { return has_go_note(file, segment); });
}

}  // namespace

bool escapes_hook(const std::string& path, const std::string& route) {
  // Python runs glibc's static ldconfig to look a library up. All that it could write belongs to the system.
  constexpr std::array harmless{"/sbin/ldconfig", "/usr/sbin/ldconfig", "/sbin/ldconfig.real",
                                "/usr/sbin/ldconfig.real", "/usr/bin/ldconfig"};
  // A program that may be executed but not read counts as closed to the hook.
  bool is_closed = true;
  error_of([&] { is_closed = is_closed_to_hook(OpenFile(route, O_RDONLY)); });
  // The loader, which `ldd` runs, brings the audit module into the program that it is given.
  return is_closed && std::ranges::count(harmless, path) == 0 &&
         !hook::is_name_of_loader(hook::base_name(path.c_str()));
}

}  // namespace ductile::undo
