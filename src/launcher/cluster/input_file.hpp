#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/descriptor.hpp"

namespace ductile::launcher {

/// The file that is mpiexec's standard input. An agent whose host has the same file opens it itself.
struct InputFile {
  std::string path;
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t position = 0;
};

/// Nothing unless the descriptor is a file that has a name.
std::optional<InputFile> describe_input_file(int descriptor);
/// Empty unless this host has the same file.
os::Descriptor open_input_file(const InputFile& file);

}  // namespace ductile::launcher
