#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace ductile::undo {

struct SharedMapping {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::string path;
};

/// The process's shared mappings of named files that it could write, if only after `mprotect`. An address
/// other than 0 narrows them to the one that holds it.
std::vector<SharedMapping> list_writable_mappings(pid_t process, std::uint64_t address);

}  // namespace ductile::undo
