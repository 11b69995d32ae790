#include "image/capture/mappings.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include <cstring>

#include "image/checksum.hpp"
#include "image/cpu/cpu.hpp"
#include "image/text_scanner.hpp"

namespace ductile::image {
namespace {

ProcessMapping parse_heading(CaptureContext& context, std::string_view line) {
  TextScanner words(line);
  ProcessMapping mapping;
  MemoryRegion& region = mapping.region;
  region.start = words.number(16);
  region.size = words.number(16) - region.start;
  const std::string_view rights = words.word();
  region.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                      (rights[2] == 'x' ? PROT_EXEC : 0);
  region.traits = rights[3] == 's' ? MemoryRegion::shared : 0;
  region.offset = mapping.file_offset = words.number(16);
  const std::uint64_t major = words.number(16);
  mapping.device = makedev(major, words.number(16));
  mapping.inode = words.number();
  mapping.name = context.copy_string(words.rest());
  return mapping;
}

void parse_flags(TextScanner words, ProcessMapping& mapping) {
  constexpr std::pair<std::string_view, MemoryRegion::Trait> traits[] = {
      {"gd", MemoryRegion::grows_down},    {"nr", MemoryRegion::unreserved}, {"hg", MemoryRegion::huge_pages},
      {"nh", MemoryRegion::no_huge_pages}, {"dd", MemoryRegion::not_dumped}, {"dc", MemoryRegion::not_forked},
      {"wf", MemoryRegion::wiped_on_fork}};
  for (std::string_view flag = words.word(); !flag.empty(); flag = words.word()) {
    for (const auto& [name, trait] : traits) {
      mapping.region.traits |= flag == name ? trait : 0;
    }
    mapping.may_be_written |= flag == "mw";
    mapping.is_device |= flag == "io" || flag == "pf";
    mapping.has_hidden_state |= flag == "ss" || flag == "mt";
    mapping.is_tracked |= flag == "uw";
    // smaps does not count hugetlb pages under "Anonymous:".
    mapping.has_own_pages |= flag == "ht";
  }
}

}  // namespace

CaptureVector<ProcessMapping> list_mappings(CaptureContext& context) {
  CaptureVector<ProcessMapping> mappings(&context.scratch_memory());
  const char* path = "/proc/self/smaps";
  const bool is_open = context.read_lines(path, [&](std::string_view line) {
    TextScanner words(line);
    const std::string_view label = words.word();
    if (!label.ends_with(':')) {
      mappings.push_back(parse_heading(context, line));
    } else if (label == "Anonymous:" || label == "Swap:") {
      mappings.back().has_own_pages |= words.number() > 0;
    } else if (label == "VmFlags:") {
      parse_flags(words, mappings.back());
    }
  });
  context.check(is_open ? 0 : -1, "open", path);
  return mappings;
}

std::string_view plain_name(std::string_view name) {
  constexpr std::string_view prefix = "/memfd:";
  constexpr std::string_view suffix = " (deleted)";
  name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
  return name;
}

MachineInfo describe_machine(CaptureContext& context, const CaptureVector<ProcessMapping>& mappings,
                             std::uint64_t& vdso) {
  MachineInfo machine{.processor = cpu::describe()};
  utsname system{};
  ::uname(&system);
  std::memcpy(machine.kernel_release.data(), system.release, sizeof system.release);
  for (const ProcessMapping& mapping : mappings) {
    if (mapping.name == "[vdso]") {
      vdso = mapping.region.start;
      machine.vdso_checksum = checksum({reinterpret_cast<const std::byte*>(vdso), mapping.region.size});
    }
  }
  std::size_t count = 0;
  for (const ProcessMapping& mapping : mappings) {
    if (mapping.is_vdso_part() && count == machine.kernel_mappings.size()) {
      context.fail("this kernel's vDSO has more than {} parts", count);
    } else if (mapping.is_vdso_part()) {
      machine.kernel_mappings[count++] = {static_cast<std::int64_t>(mapping.region.start - vdso),
                                          mapping.region.size};
    }
  }
  return machine;
}

}  // namespace ductile::image
