#include "undo/log/attributes.hpp"

#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "os/system_error.hpp"

namespace ductile::undo {

Attributes read_attributes(const std::string& path) {
  struct stat status {};
  os::check(::stat(path.c_str(), &status), fmt::format("examine '{}'", path));
  Attributes attributes{status.st_mode & ALLPERMS, status.st_uid, status.st_gid};
  std::array<char, XATTR_LIST_MAX> names;
  std::array<char, XATTR_SIZE_MAX> value;
  const ssize_t end = ::listxattr(path.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < end; name += std::strlen(name) + 1) {
    if (const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size()); size >= 0) {
      attributes.extended[name].assign(value.data(), size);
    }
  }
  return attributes;
}

void restore_attributes(const std::string& path, const Attributes& old) {
  // Extended attributes need the right to read and write.
  ::chmod(path.c_str(), old.mode | S_IRUSR | S_IWUSR);
  const Attributes present = read_attributes(path);
  for (const auto& [name, value] : present.extended) {
    if (!old.extended.contains(name)) {
      ::removexattr(path.c_str(), name.c_str());
    }
  }
  for (const auto& [name, value] : old.extended) {
    ::setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
  }
  if (present.owner != old.owner || present.group != old.group) {
    [[maybe_unused]] const int result = ::chown(path.c_str(), old.owner, old.group);
  }
  ::chmod(path.c_str(), old.mode);
}

}  // namespace ductile::undo
