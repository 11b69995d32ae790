#include "launcher/cluster/messages.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/version.hpp"

namespace ductile::launcher {

std::string encode_bootstrap(const Bootstrap& bootstrap) {
  const std::vector<std::byte> bytes = encode_message(bootstrap);
  std::string digits(2 * bytes.size() + 1, '\0');
  ::sodium_bin2hex(digits.data(), digits.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                   bytes.size());
  digits.back() = '\n';
  return fmt::format("{} {}", version(), digits);
}

Bootstrap decode_bootstrap(const std::string& line) {
  const std::string release = line.substr(0, line.find(' '));
  std::string bytes(line.size() / 2, '\0');
  std::size_t size = 0;
  if (release.size() == line.size() ||
      ::sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(),
                       &line[release.size() + 1], line.size() - release.size() - 1, nullptr, &size,
                       nullptr) != 0) {
    fail(ErrorClass::other, "`ductile agent` is for mpiexec's own use");
  }
  if (release != version()) {
    fail(ErrorClass::other, "this host has Ductile {}, and mpiexec is of {}", version(), release);
  }
  return decode_message<Bootstrap>(bytes.substr(0, size));
}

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
