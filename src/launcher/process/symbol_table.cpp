#include "launcher/process/symbol_table.hpp"

#include <cxxabi.h>
#include <elf.h>

#include <cstring>
#include <memory>

#include "base/error_of.hpp"
#include "image/restore/file_access.hpp"
#include "os/shared_memory.hpp"

namespace ductile::launcher {
namespace {

std::string demangle(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return plain ? plain.get() : name;
}

template <class Item>
std::vector<Item> read_array(const os::Descriptor& file, std::uint64_t offset, Bytes size,
                             const std::string& path) {
  std::vector<Item> items(std::min(size, os::size_of_file(file)) / sizeof(Item));
  image::read_fully(file, offset, std::as_writable_bytes(std::span(items)), path);
  return items;
}

}  // namespace

SymbolTable::SymbolTable(const std::string& path) {
  error_of([&] { read(path); });
}

void SymbolTable::read(const std::string& path) {
  const os::Descriptor file = image::open_to_read(path);
  Elf64_Ehdr header{};
  image::read_fully(file, 0, std::as_writable_bytes(std::span(&header, 1)), path);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return;
  }
  for (const Elf64_Phdr& segment :
       read_array<Elf64_Phdr>(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), path)) {
    if (segment.p_type == PT_LOAD) {
      segments_[segment.p_offset] = segment.p_vaddr;
    }
  }
  const auto sections =
      read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), path);
  // The exported names come first, and win over others for the same code.
  for (const Elf64_Shdr& section : sections) {
    if ((section.sh_type != SHT_DYNSYM && section.sh_type != SHT_SYMTAB) ||
        section.sh_link >= sections.size()) {
      continue;
    }
    const Elf64_Shdr& strings = sections[section.sh_link];
    std::vector<char> names = read_array<char>(file, strings.sh_offset, strings.sh_size, path);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, section.sh_offset, section.sh_size, path)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 && symbol.st_name < names.size()) {
        functions_.try_emplace(symbol.st_value, Function{symbol.st_size, &names[symbol.st_name]});
      }
    }
  }
}

SymbolTable::Place SymbolTable::look_up(std::uint64_t offset_in_file) const {
  Place place{offset_in_file};
  if (const auto next = segments_.upper_bound(offset_in_file); next != segments_.begin()) {
    place.address += std::prev(next)->second - std::prev(next)->first;
  }
  if (const auto next = functions_.upper_bound(place.address); next != functions_.begin()) {
    const auto& [start, function] = *std::prev(next);
    place.function = place.address - start < function.size ? demangle(function.name) : "";
  }
  return place;
}

}  // namespace ductile::launcher
