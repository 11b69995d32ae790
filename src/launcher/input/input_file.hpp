#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "os/clock.hpp"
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
inline std::optional<InputFile> describe_input_file(int descriptor) {
  struct stat status {};
  std::error_code error;
  const std::string path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), error);
  if (error || ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink == 0) {
    return std::nullopt;
  }
  return InputFile{path, status.st_size, status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec,
                   ::lseek(descriptor, 0, SEEK_CUR)};
}

/// Empty unless this host has the same file.
inline os::Descriptor open_input_file(const InputFile& file) {
  os::Descriptor opened(::open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::optional<InputFile> found = opened ? describe_input_file(opened.get()) : std::nullopt;
  if (!found || found->size != file.size || found->modified != file.modified) {
    return {};
  }
  ::lseek(opened.get(), file.position, SEEK_SET);
  return opened;
}

}  // namespace ductile::launcher
