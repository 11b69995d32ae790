#include "os/peer_memory_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <string>

namespace ductile::os {

Descriptor open_memory_file_of(pid_t holder, int number, std::string_view label) {
  // In a restored process, a path /proc/PID with one of its own earlier pids is redirected to itself. The dot
  // prevents that, since the holder may have such a pid now.
  const std::string path = fmt::format("/proc/./{}/fd/{}", holder, number);
  const std::string expected = fmt::format("/memfd:{} (deleted)", label);
  std::string name(expected.size() + 1, '\0');
  name.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::readlink(path.c_str(), name.data(), name.size()), 0)));
  return name == expected ? Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)) : Descriptor();
}

}  // namespace ductile::os
