#pragma once

#include <fcntl.h>

#include <span>

#include "undo/hook/loaded_object.hpp"

namespace ductile::undo::hook {

/// A line of a process's file `maps` in /proc.
struct MappedRange {
  CodeRange range;
  /// As in "r-xp".
  std::array<char, 4> rights;
  std::uint64_t offset;
  /// Only to compare, since its decimal digits are read as hexadecimal ones.
  std::uint64_t inode;
  /// Cut short if it is very long.
  std::array<char, 512> path;

  bool is_writable() const { return rights[1] == 'w'; }
  bool is_executable() const { return rights[2] == 'x'; }
  bool is_shared() const { return rights[3] == 's'; }
};

/// Calls `visit` with each MappedRange, from the lowest on. Returns false if they cannot be read.
template <class Visit>
bool visit_mappings(Visit visit, const char* table = "/proc/self/maps") {
  enum Field { start, end, rights, offset, device, inode, path };
  const OwnDescriptor maps(system_call(SYS_openat, AT_FDCWD, table, O_RDONLY | O_CLOEXEC));
  MappedRange line{};
  const std::array<std::uint64_t*, path> numbers{&line.range.start, &line.range.end, nullptr,
                                                 &line.offset,      nullptr,         &line.inode};
  int field = start;
  std::size_t length = 0;
  std::array<char, 1024> text{};
  long size = 0;
  while ((size = system_call(SYS_read, maps.get(), text.data(), text.size())) > 0) {
    for (const char letter : std::span(text).first(size)) {
      if (letter == '\n') {
        line.path[length] = '\0';
        visit(line);
        line.range = {};
        line.offset = line.inode = length = field = 0;
      } else if (field == path) {
        line.path[length] = letter;
        length += (length > 0 || letter != ' ') && length + 1 < line.path.size() ? 1 : 0;
      } else if (letter == (field == start ? '-' : ' ')) {
        ++field;
        length = 0;
      } else if (field == rights) {
        line.rights[length++] = letter;
      } else if (numbers[field] != nullptr) {
        *numbers[field] = *numbers[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
      }
    }
  }
  return size == 0;
}

}  // namespace ductile::undo::hook
