#include "image/restore/shared_memory_names.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "image/restore/planner.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

void create_private_directories(const std::filesystem::path& directory) {
  if (!std::filesystem::exists(directory)) {
    create_private_directories(directory.parent_path());
    if (::mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) {
      os::fail_with_errno(fmt::format("create '{}'", directory.string()));
    }
  }
}

bool have_same_contents(const os::Descriptor& first, const os::Descriptor& second) {
  using Reader = std::istreambuf_iterator<char>;
  std::ifstream one(path_for_others(first), std::ios::binary);
  std::ifstream other(path_for_others(second), std::ios::binary);
  return one && other && std::equal(Reader(one), Reader(), Reader(other), Reader());
}

}  // namespace

os::Descriptor find_shared_memory(const std::string& name) {
  os::Descriptor file(::open(name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file && errno == ENOENT) {
    return file;
  }
  struct stat status {};
  os::check(file ? ::fstat(file.get(), &status) : -1, fmt::format("open '{}'", name));
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorClass::other, "'{}', which was the program's shared memory, is no regular file now", name);
  }
  return file;
}

os::Descriptor create_shared_memory_for(const std::string& name) {
  const std::filesystem::path directory = std::filesystem::path(name).parent_path();
  create_private_directories(directory);
  return os::Descriptor(os::check(::open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                                  fmt::format("create '{}'", name)));
}

os::Descriptor name_shared_memory(const os::Descriptor& file, const MemoryObject& object,
                                  const std::string& name) {
  // Add S_IRUSR: the saved file may have belonged to another user, and been readable only through its group.
  os::check(::fchmod(file.get(), (object.mode & ACCESSPERMS) | S_IRUSR), fmt::format("create '{}'", name));
  const bool is_named =
      ::linkat(AT_FDCWD, path_for_others(file).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!is_named && errno != EEXIST) {
    os::fail_with_errno(fmt::format("create '{}'", name));
  }
  // Open the file again by its name. /proc shows the name by which a file was opened, and the next checkpoint
  // relies on that.
  os::Descriptor named = find_shared_memory(name);
  if (!named || (!is_named && !have_same_contents(file, named))) {
    fail(ErrorClass::other, "the ranks bring the shared memory '{}', and this host has another of that name",
         name);
  }
  return named;
}

}  // namespace ductile::image
