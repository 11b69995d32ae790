#include "launcher/process/foreign_mpi.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/error.hpp"
#include "control/protocol/tasks.hpp"
#include "launcher/audit/module_name.hpp"
#include "launcher/audit/static_tls.hpp"
#include "launcher/common/text.hpp"
#include "launcher/process/own_process.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes max_symbol_names = 256 * mebibyte;

bool read_at(const os::Descriptor& file, Elf64_Off offset, void* data, Bytes size) {
  return ::pread(file.get(), data, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

/// The names in an ELF file's full symbol table, each ended by a zero byte. A stripped file has none.
std::string symbol_names(const std::string& path) {
  const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Elf64_Ehdr header{};
  if (!read_at(file, 0, &header, sizeof header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  if (!read_at(file, header.e_shoff, sections.data(), sections.size() * sizeof(Elf64_Shdr))) {
    return {};
  }
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_SYMTAB && section.sh_link < sections.size()) {
      const Elf64_Shdr& table = sections[section.sh_link];
      std::string names(std::min<Bytes>(table.sh_size, max_symbol_names), '\0');
      return read_at(file, table.sh_offset, names.data(), names.size()) ? names : std::string();
    }
  }
  return {};
}

bool has_symbol(const std::string& names, const char* symbol) {
  const std::string entry = '\0' + std::string(symbol) + '\0';
  return ::memmem(names.data(), names.size(), entry.data(), entry.size()) != nullptr;
}

void refuse_built_in_mpi(const std::string& executable, const std::string& names) {
  // These are internal functions, which no program imports from a shared library.
  for (const auto& [symbol, library] :
       {std::pair{"ompi_mpi_init", "Open MPI"}, std::pair{"MPID_Init", "MPICH"}}) {
    if (has_symbol(names, symbol)) {
      fail(ErrorClass::other, "'{}' has {} linked into it statically; link it again with Ductile's mpicc",
           executable, library);
    }
  }
}

}  // namespace

std::string audit_module_path(const std::string& library_folder) {
  std::string path = library_folder.empty() ? find_in_own_lib(audit_module.substr(1), R_OK)
                                            : library_folder + std::string(audit_module);
  if (path.find(':') != std::string::npos) {
    fail(ErrorClass::other, "the dynamic loader cannot use '{}'; move Ductile to a path without a colon",
         path);
  }
  return path;
}

void add_audit_module(Environment& environment, const std::string& library_folder) {
  // The user's own setting comes later in the list, and so wins.
  std::string& tunables = environment["GLIBC_TUNABLES"];
  if (!tunables.starts_with(static_tls_tunable)) {
    tunables.insert(0,
                    fmt::format("{}{}{}", static_tls_tunable, usual_static_tls, tunables.empty() ? "" : ":"));
  }
  std::string modules = audit_module_path(library_folder);
  for (const std::string& module : split(environment["LD_AUDIT"], ":")) {
    if (!module.ends_with(audit_module)) {
      modules += ':' + module;
    }
  }
  environment["LD_AUDIT"] = modules;
  // With any audit module, the clean-up that glibc offers to Valgrind frees memory that never came from
  // malloc, and Valgrind blames the program.
  std::string& valgrind_options = environment["VALGRIND_OPTS"];
  if (const std::string option = "--run-libc-freeres=no"; !valgrind_options.starts_with(option)) {
    valgrind_options.insert(0, valgrind_options.empty() ? option : option + ' ');
  }
}

void redirect_to_our_libraries(const std::string& executable, Environment& environment,
                               const std::string& library_folder) {
  refuse_built_in_mpi(executable, symbol_names(executable));
  add_audit_module(environment, library_folder);
  // MPICH and its relatives run as a single rank if PMI_FD is missing. A descriptor that cannot be open makes
  // their MPI_Init fail instead.
  environment["PMI_FD"] = control::closed_pmi;
  // Open MPI also runs alone if it finds no launcher of its own. Its MPI_Init fails if it is asked for a
  // component that it lacks, and prints that name. It always opens the framework bml, for which users'
  // scripts have no reason to choose a component.
  environment["OMPI_MCA_bml"] = "link_this_program_again_with_the_mpicc_of_Ductile";
  // Open MPI 4 would start a daemon and send the message through that, where it can get lost.
  environment["OMPI_MCA_ess_singleton_isolated"] = "1";
}

}  // namespace ductile::launcher
