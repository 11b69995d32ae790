#include "launcher/cluster/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "os/clock.hpp"

namespace ductile::launcher {

std::optional<InputFile> describe_input_file(int descriptor) {
  struct stat status {};
  std::error_code error;
  const std::string path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), error);
  if (error || ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink == 0) {
    return std::nullopt;
  }
  return InputFile{path, status.st_size, status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec,
                   ::lseek(descriptor, 0, SEEK_CUR)};
}

os::Descriptor open_input_file(const InputFile& file) {
  os::Descriptor opened(::open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::optional<InputFile> found = opened ? describe_input_file(opened.get()) : std::nullopt;
  if (!found || found->size != file.size || found->modified != file.modified) {
    return {};
  }
  ::lseek(opened.get(), file.position, SEEK_SET);
  return opened;
}

}  // namespace ductile::launcher
