#include "image/restore/vdso_proxy.hpp"

#include <elf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "base/error.hpp"
#include "image/capture/mappings.hpp"
#include "image/cpu/cpu.hpp"
#include "image/restore/file_access.hpp"

namespace ductile::image {
namespace {

/// The offsets of a vDSO's functions, by their names without the prefix that differs between processors.
using VdsoFunctions = std::map<std::string, std::uint64_t>;

VdsoFunctions list_functions(std::span<const std::byte> vdso, const std::string& path) {
  const auto read = [&]<class Record>(std::uint64_t offset, Record record) {
    if (offset > vdso.size() || sizeof record > vdso.size() - offset) {
      fail_as_damaged(path, "its vDSO is cut short");
    }
    std::memcpy(&record, &vdso[offset], sizeof record);
    return record;
  };
  const auto header = read(0, Elf64_Ehdr());
  const auto section = [&](std::uint64_t index) {
    return read(header.e_shoff + index * sizeof(Elf64_Shdr), Elf64_Shdr());
  };
  VdsoFunctions functions;
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    for (std::uint64_t at = 0; table.sh_type == SHT_DYNSYM && at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read(table.sh_offset + at, Elf64_Sym());
      std::string name;
      while (const char letter =
                 read(section(table.sh_link).sh_offset + symbol.st_name + name.size(), char())) {
        name += letter;
      }
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && name.starts_with("__")) {
        functions[name.substr(name.find('_', 2) + 1)] = symbol.st_value;
      }
    }
  }
  return functions;
}

/// The state that `getrandom` keeps in the process is its kernel's own, so that always becomes a system call.
cpu::Stub make_stub(const std::string& name, const VdsoFunctions& present, std::uint64_t new_vdso) {
  constexpr long no_such_call = 0xffff;
  if (const auto same = present.find(name); same != present.end() && name != "getrandom") {
    return cpu::make_jump(new_vdso + same->second);
  }
  const std::map<std::string_view, long> calls{{"clock_gettime", SYS_clock_gettime},
                                               {"clock_getres", SYS_clock_getres},
                                               {"gettimeofday", SYS_gettimeofday},
                                               {"getcpu", SYS_getcpu},
                                               {"getrandom", SYS_getrandom}};
  return cpu::make_system_call(calls.contains(name) ? calls.at(name) : no_such_call);
}

}  // namespace

const MachineInfo& this_machine() {
  static const MachineInfo here = [] {
    CaptureContext context;
    MachineInfo machine;
    std::uint64_t vdso = 0;
    if (!context.try_run([&] { machine = describe_machine(context, list_mappings(context), vdso); })) {
      fail(ErrorClass::other, "{}", context.error());
    }
    return machine;
  }();
  return here;
}

std::vector<std::byte> make_vdso_proxy(const ImageFile& image, std::uint64_t new_vdso) {
  VdsoFunctions present;
  for (const KernelMapping& part : this_machine().kernel_mappings) {
    if (part.offset == 0 && part.size > 0) {
      present = list_functions({reinterpret_cast<const std::byte*>(::getauxval(AT_SYSINFO_EHDR)), part.size},
                               "[vdso]");
    }
  }
  const auto* old = reinterpret_cast<const std::byte*>(image.text(image.header().vdso_code));
  std::vector<std::byte> proxy(old, old + image.header().vdso_size);
  std::map<std::uint64_t, std::string> by_offset;
  for (const auto& [name, offset] : list_functions(proxy, image.path())) {
    by_offset[offset] = name;
  }
  std::uint64_t free_from = 0;
  for (const auto& [offset, name] : by_offset) {
    if (offset < free_from || offset > proxy.size() - sizeof(cpu::Stub)) {
      fail(ErrorClass::other,
           "it needs the vDSO of Linux {}, whose {} leaves no room for a jump to this host's",
           image.header().machine.kernel_release.data(), name);
    }
    // A return from a signal is the same under any kernel, and unwinders know it by its instructions.
    if (name != "rt_sigreturn") {
      std::ranges::copy(make_stub(name, present, new_vdso), &proxy[offset]);
      free_from = offset + sizeof(cpu::Stub);
    }
  }
  return proxy;
}

}  // namespace ductile::image
