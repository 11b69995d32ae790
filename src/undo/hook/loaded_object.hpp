#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <span>

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

struct CodeRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool contains(std::uint64_t address) const { return address >= start && address < end; }
  bool operator==(const CodeRange&) const = default;
};

/// A program or library in this process. Its code is read from its file, since a look at the mapping would
/// add all of it to the process's resident memory. If the file has been replaced, the mapping is read.
class LoadedObject {
 public:
  /// `head` is where the start of the object's file is mapped.
  LoadedObject(std::uint64_t head, const char* path);

  /// None if that is no ELF file.
  std::span<const Elf64_Phdr> segments() const { return segments_; }
  /// The first of the type, or null.
  const Elf64_Phdr* find_segment(Elf64_Word type) const;
  /// As the loader describes it. A static program has no `l_ld`.
  const link_map& description() const { return object_; }
  std::uint64_t address_of(const Elf64_Phdr& segment) const { return object_.l_addr + segment.p_vaddr; }
  /// Some linkers put constants into the segment of the code, and those may be far longer. This gives the
  /// part that the file's sections of code span, or all of it if the file does not tell.
  Elf64_Phdr without_constants(const Elf64_Phdr& segment) const;
  bool read(const Elf64_Phdr& segment, std::uint64_t offset, std::span<std::uint8_t> bytes) const;

  /// By the unwinding tables. Empty if they do not cover the address, which then may not be code at all.
  CodeRange function_around(std::uint64_t address) const;
  /// From the start of the last function that begins up to the address, to that of the next. Empty if there
  /// is no such function.
  CodeRange stretch_around(std::uint64_t address) const;

 private:
  link_map object_{};
  OwnDescriptor file_;
  std::span<const Elf64_Phdr> segments_;
  bool is_file_usable_ = false;
};

}  // namespace ductile::undo::hook
