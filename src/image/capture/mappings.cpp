#include "image/capture/mappings.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include <cstring>

#include "image/checksum.hpp"
#include "image/words.hpp"
#include "image/x86_64.hpp"

namespace ductile::image {
namespace {

Mapping parse_heading(Workshop& workshop, std::string_view line) {
  Words words(line);
  Mapping mapping;
  Region& region = mapping.region;
  region.start = words.number(16);
  region.size = words.number(16) - region.start;
  const std::string_view rights = words.word();
  region.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                      (rights[2] == 'x' ? PROT_EXEC : 0);
  region.traits = rights[3] == 's' ? Region::shared : 0;
  region.offset = mapping.file_offset = words.number(16);
  const std::uint64_t major = words.number(16);
  mapping.device = makedev(major, words.number(16));
  mapping.inode = words.number();
  mapping.name = workshop.keep(words.rest());
  return mapping;
}

void parse_flags(Words words, Mapping& mapping) {
  constexpr std::pair<std::string_view, Region::Trait> traits[] = {
      {"gd", Region::grows_down},    {"nr", Region::unreserved}, {"hg", Region::huge_pages},
      {"nh", Region::no_huge_pages}, {"dd", Region::not_dumped}, {"dc", Region::not_forked},
      {"wf", Region::wiped_on_fork}};
  for (std::string_view flag = words.word(); !flag.empty(); flag = words.word()) {
    for (const auto& [name, trait] : traits) {
      mapping.region.traits |= flag == name ? trait : 0;
    }
    mapping.may_be_written |= flag == "mw";
    mapping.is_device |= flag == "io" || flag == "pf";
    // Such pages are counted apart.
    mapping.has_own_pages |= flag == "ht";
  }
}

}  // namespace

List<Mapping> list_mappings(Workshop& workshop) {
  List<Mapping> mappings(&workshop.passing());
  const char* path = "/proc/self/smaps";
  const bool is_open = workshop.read_lines(path, [&](std::string_view line) {
    Words words(line);
    const std::string_view label = words.word();
    if (!label.ends_with(':')) {
      mappings.push_back(parse_heading(workshop, line));
    } else if (label == "Anonymous:" || label == "Swap:") {
      mappings.back().has_own_pages |= words.number() > 0;
    } else if (label == "VmFlags:") {
      parse_flags(words, mappings.back());
    }
  });
  workshop.check(is_open ? 0 : -1, "open", path);
  return mappings;
}

std::string_view plain_name(std::string_view name) {
  constexpr std::string_view prefix = "/memfd:";
  constexpr std::string_view suffix = " (deleted)";
  name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
  return name;
}

Machine describe_machine(Workshop& workshop, const List<Mapping>& mappings, std::uint64_t& vdso) {
  Machine machine{.processor = cpu::describe()};
  utsname system{};
  ::uname(&system);
  std::memcpy(machine.kernel_release.data(), system.release, sizeof system.release);
  for (const Mapping& mapping : mappings) {
    if (mapping.name == "[vdso]") {
      vdso = mapping.region.start;
      machine.vdso_checksum = checksum({reinterpret_cast<const std::byte*>(vdso), mapping.region.size});
    }
  }
  std::size_t count = 0;
  for (const Mapping& mapping : mappings) {
    if (mapping.is_kernels() && count == machine.kernel_mappings.size()) {
      workshop.give_up("this kernel's vDSO has more than {} parts", count);
    } else if (mapping.is_kernels()) {
      machine.kernel_mappings[count++] = {static_cast<std::int64_t>(mapping.region.start - vdso),
                                          mapping.region.size};
    }
  }
  return machine;
}

}  // namespace ductile::image
