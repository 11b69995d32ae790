#include "undo/record/unseen_programs.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error_of.hpp"
#include "undo/hook/kernel.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {
namespace {

#if defined(__x86_64__)
constexpr Elf64_Half own_machine = EM_X86_64;
#else
constexpr Elf64_Half own_machine = EM_AARCH64;
#endif

std::string read_text(const OpenFile& file, std::uint64_t offset, std::size_t size) {
  std::string text(size, '\0');
  text.resize(file.read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

/// Go makes its system calls itself. Its linker leaves a note whose owner is "Go".
bool has_go_note(const OpenFile& file, const Elf64_Phdr& segment) {
  return segment.p_type == PT_NOTE &&
         read_text(file, segment.p_offset, std::min<std::size_t>(segment.p_filesz, 4096))
                 .find(std::string_view("\4\0\0\0Go\0\0", 8)) != std::string::npos;
}

bool gains_privilege(const OpenFile& file) {
  return (file.status().mode & (S_ISUID | S_ISGID)) != 0 ||
         (::geteuid() != 0 && ::fgetxattr(file.get(), "security.capability", nullptr, 0) > 0);
}

/// The loader brings the audit module only into a dynamic program for this processor that gains no privilege.
/// Other C libraries' loaders, such as musl's, take none.
std::optional<std::string> find_obstacle_in(const OpenFile& file, const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != own_machine) {
    return "is for another kind of processor";
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  file.read(header.e_phoff, std::as_writable_bytes(std::span(segments)));
  const auto loader = std::ranges::find(segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type);
  if (std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) { return has_go_note(file, segment); })) {
    return "is written in Go";
  }
  if (loader == segments.end()) {
    return "is static";
  }
  if (!is_loader(read_text(file, loader->p_offset, PATH_MAX).c_str())) {
    return "is for another C library than glibc";
  }
  return gains_privilege(file) ? std::optional("gains privileges") : std::nullopt;
}

/// Empty if the file is no script.
std::string interpreter_of(const OpenFile& file) {
  const std::string line = read_text(file, 0, 256);
  const std::size_t start = line.starts_with("#!") ? line.find_first_not_of(" \t", 2) : std::string::npos;
  return start != std::string::npos ? line.substr(start, line.find_first_of(" \t\n", start) - start) : "";
}

std::optional<std::string> find_obstacle_behind_scripts(std::string path) {
  // Linux follows so many scripts that are interpreted by scripts.
  constexpr int most_scripts = 5;
  for (int count = 0; count <= most_scripts; ++count) {
    const OpenFile file(path, O_RDONLY);
    Elf64_Ehdr header{};
    file.read(0, std::as_writable_bytes(std::span(&header, 1)));
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
      const std::optional<std::string> cause = find_obstacle_in(file, header);
      return cause && count > 0 ? fmt::format("is a script for '{}', which {}", path, *cause) : cause;
    }
    // If the interpreter is missing, nothing runs.
    if (path = interpreter_of(file); ::access(path.c_str(), X_OK) != 0) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_loader(const std::string& path) {
  return hook::is_name_of_loader(hook::base_name(path.c_str()));
}

std::optional<std::string> find_obstacle_to_hook(const std::string& path, const std::string& route) {
  // Python runs glibc's static ldconfig to look a library up. All that it could write belongs to the system.
  constexpr std::array harmless{"/sbin/ldconfig", "/usr/sbin/ldconfig", "/sbin/ldconfig.real",
                                "/usr/sbin/ldconfig.real", "/usr/bin/ldconfig"};
  if (std::ranges::count(harmless, path) != 0 || is_loader(path)) {
    return std::nullopt;
  }
  std::optional<std::string> cause = "cannot be read, and so may be static";
  error_of([&] { cause = find_obstacle_behind_scripts(route); });
  return cause;
}

}  // namespace ductile::undo
