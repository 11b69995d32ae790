// An audit module for the dynamic loader (see rtld-audit(7)) that makes a prebuilt program load Ductile in
// place of the MPI that it was linked with. Unlike LD_LIBRARY_PATH it wins over an RPATH, and unlike
// LD_PRELOAD it loads nothing that the program does not ask for. It has no hook for symbols, so calls cost
// nothing extra.
//
// It also installs the hook of the undo log, in every program that a job starts while it keeps one. It gives
// the companion library to a job's programs that lack MPI, and starts the restorer within a program that is
// to be restored.
//
// It must not use the C library: the loader would map a second copy into every process.

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <initializer_list>

#include "base/abi_names.hpp"
#include "base/launch_names.hpp"
#include "launcher/audit/module_name.hpp"
#include "launcher/audit/restoring.hpp"
#include "launcher/audit/static_tls.hpp"
#include "undo/hook/hook.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::launcher {
namespace {

using undo::hook::after;
using undo::hook::append;
using undo::hook::base_name;
using undo::hook::system_call;

/// Our library for a name such as libmpi.so.12 or libmpi.so.12.1.8, or null.
const char* our_library_for(const char* name) {
  for (const AbiNames& abi : abi_names) {
    for (const std::string_view ours : abi.libraries) {
      const char* rest = ours.empty() ? nullptr : after(name, ours.data());
      if (rest != nullptr && (*rest == '\0' || *rest == '.')) {
        return ours.data();
      }
    }
  }
  return nullptr;
}

/// Whether the name is an MPI library of an ABI that we lack: Open MPI's before 3.0, MPICH's from before
/// 2014, or Intel's with 8-byte integers. Our own versions of these names must have been ruled out.
bool is_foreign(const char* soname) {
  for (const char* family : {"libmpi.so.", "libmpich.so.", "libmpi_abi.so.", "libmpi_mpifh.so.",
                             "libmpi_cxx.so.", "libmpi_ilp64.so"}) {
    if (after(soname, family) != nullptr) {
      return true;
    }
  }
  return false;
}

using Path = std::array<char, PATH_MAX + NAME_MAX>;
using Name = std::array<char, NAME_MAX>;

class ElfFile {
 public:
  explicit ElfFile(const char* path) : file_(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)) {}

  bool read_soname(Name& soname) {
    Elf64_Phdr dynamic;
    if (!read(0, header_) || after(reinterpret_cast<const char*>(header_.e_ident), ELFMAG) == nullptr ||
        header_.e_ident[EI_CLASS] != ELFCLASS64 ||
        !find_segment(dynamic, [](const Elf64_Phdr& part) { return part.p_type == PT_DYNAMIC; })) {
      return false;
    }
    Elf64_Addr address = 0;
    int found = 0;
    Elf64_Dyn entry;
    for (Elf64_Off at = dynamic.p_offset; read(at, entry) && entry.d_tag != DT_NULL; at += sizeof entry) {
      if (entry.d_tag == DT_STRTAB || entry.d_tag == DT_SONAME) {
        address += entry.d_un.d_val;
        ++found;
      }
    }
    Elf64_Phdr holder;
    const auto holds_it = [&](const Elf64_Phdr& part) {
      return part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz;
    };
    if (found != 2 || !find_segment(holder, holds_it)) {
      return false;
    }
    const long size = read_some(address - holder.p_vaddr + holder.p_offset, soname.data(), soname.size() - 1);
    soname[size > 0 ? size : 0] = '\0';
    return size > 0;
  }

 private:
  long read_some(Elf64_Off offset, void* data, long size) const {
    return system_call(SYS_pread64, file_.get(), data, size, static_cast<long>(offset));
  }

  template <class Record>
  bool read(Elf64_Off offset, Record& record) const {
    return read_some(offset, &record, sizeof record) == sizeof record;
  }

  template <class Test>
  bool find_segment(Elf64_Phdr& segment, Test test) const {
    for (unsigned index = 0; index < header_.e_phnum; ++index) {
      if (read(header_.e_phoff + index * sizeof segment, segment) && test(segment)) {
        return true;
      }
    }
    return false;
  }

  undo::hook::OwnDescriptor file_;
  Elf64_Ehdr header_;
};

/// Ends the process. If only the load failed, a program for which MPI is optional would run as many one-rank
/// jobs.
[[noreturn]] void refuse(const char* soname) {
  Path message;
  std::size_t length = append(message, 0, "ductile: this program needs ");
  length = append(message, length, soname);
  length = append(message, length,
                  ", an MPI library with an ABI that Ductile lacks; rebuild it with Ductile's mpicc, or use "
                  "a build for MPICH 3.1 or Open MPI 3.0 or later\n");
  system_call(SYS_write, 2, message.data(), static_cast<long>(length));
  system_call(SYS_exit_group, 1);
  __builtin_unreachable();
}

/// The directory of our libraries, followed by the name that the latest search has led to. One buffer is
/// enough, since the loader holds a lock while it searches.
struct {
  Path path;
  std::size_t directory_length;
} answer;

char** first_arguments;
char** first_environment;
bool has_started = false;
const link_map* c_library = nullptr;
/// Whether the program has an MPI library, or runs under a tool that keeps it from being saved.
bool needs_no_companion_library = false;

[[gnu::constructor]] void find_own_directory(int /*count*/, char** arguments, char** environment) {
  become_restorer_if_asked(arguments, environment);
  first_arguments = arguments;
  first_environment = environment;
  for (; *environment != nullptr; ++environment) {
    std::size_t length = 0;
    for (const char* at = after(*environment, "LD_AUDIT="); at != nullptr && *at != '\0'; ++at) {
      if (after(at, audit_module.data()) != nullptr) {
        answer.directory_length = append(answer.path, length, "/");
        return;
      }
      answer.path[length] = *at;
      length = *at == ':' || length == PATH_MAX ? 0 : length + 1;
    }
  }
}

const char* redirect(const char* wanted) {
  const char* name = base_name(wanted);
  if (answer.directory_length == 0 || after(name, "libmpi") == nullptr) {
    return wanted;
  }
  // A name such as libmpi.so says nothing until it has led to a file.
  Name soname;
  if (our_library_for(name) == nullptr && name != wanted && ElfFile(wanted).read_soname(soname)) {
    name = soname.data();
  }
  if (const char* ours = our_library_for(name)) {
    append(answer.path, answer.directory_length, ours);
    return answer.path.data();
  }
  if (is_foreign(name)) {
    refuse(name);
  }
  return wanted;
}

void note_object(const link_map& object) {
  const char* name = base_name(object.l_name);
  c_library = undo::hook::are_equal(name, "libc.so.6") ? &object : c_library;
  needs_no_companion_library |= our_library_for(name) != nullptr;
  for (const char* tool : {"libasan.so", "libtsan.so", "vgpreload_"}) {
    needs_no_companion_library |= after(name, tool) != nullptr;
  }
}

/// dlopen loads into the namespace of its caller, which must not be this module's. So `bsearch` calls it, as
/// its comparison of a key with an only element. Before glibc 2.34, the C library itself has dlopen under
/// another name.
void load_companion_library() {
  using Comparison = int(const void*, const void*);
  using Search = void*(const void*, const void*, std::size_t, std::size_t, Comparison*);
  bool is_of_job = false;
  for (char** variable = first_environment; *variable != nullptr; ++variable) {
    is_of_job |= after(*variable, agent_variable) != nullptr;
  }
  if (!is_of_job || needs_no_companion_library || c_library == nullptr || answer.directory_length == 0) {
    return;
  }
  Path path;
  append(answer.path, answer.directory_length, companion_library);
  append(path, 0, answer.path.data());
  const auto find = [](const char* name) { return undo::hook::find_function(*c_library, name); };
  void* open = find("dlopen") != nullptr ? find("dlopen") : find("__libc_dlopen_mode");
  if (open != nullptr && system_call(SYS_faccessat, AT_FDCWD, path.data(), R_OK) == 0) {
    reinterpret_cast<Search*>(find("bsearch"))(path.data(), reinterpret_cast<void*>(RTLD_LAZY), 1, 1,
                                               reinterpret_cast<Comparison*>(open));
  }
}

}  // namespace
}  // namespace ductile::launcher

extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/// The loader asks first with the name that the program gave, and then with each path that it is about to
/// try.
extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                             unsigned /*flag*/) {
  return const_cast<char*>(ductile::launcher::redirect(name));
}

/// The loader calls this before any code of the object has run, so the hook is in place for libc's first
/// write.
extern "C" [[gnu::visibility("default")]] unsigned la_objopen(link_map* object, Lmid_t space,
                                                              uintptr_t* /*cookie*/) {
  using namespace ductile;
  if (!launcher::has_started) {
    launcher::make_room_for_static_tls(*object, launcher::first_arguments, launcher::first_environment);
  }
  if (space == LM_ID_BASE) {
    launcher::note_object(*object);
  }
  if (space == LM_ID_BASE && undo::hook::is_part_of_c_library(*object)) {
    undo::hook::install_at_start(*object, launcher::first_environment);
  }
  if (const undo::hook::Controls* hook = undo::hook::find_installed()) {
    hook->follow_object(*object);
  }
  return 0;
}

/// The loader calls this just before `main`.
extern "C" [[gnu::visibility("default")]] void la_preinit(uintptr_t* /*cookie*/) {
  ductile::launcher::load_companion_library();
}

extern "C" [[gnu::visibility("default")]] void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
  ductile::launcher::has_started |= flag == LA_ACT_CONSISTENT;
}
