#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>

#include "os/file_system.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// A file system.
struct Volume {
  std::string top;
  /// Whether no other host sees the file system.
  bool is_local = false;
  /// Whether its files are the kernel's, as in /proc.
  bool is_virtual = false;
};

class Volumes {
 public:
  /// All hosts see the checkpoint directory, whatever kind of file system its device has here.
  explicit Volumes(std::uint64_t shared_device) : shared_device_(shared_device) {}

  const Volume& of(std::uint64_t device, const std::string& path) {
    const auto [known, is_new] = volumes_.try_emplace(device);
    if (Volume& volume = known->second; is_new) {
      volume.top = parent_of(path);
      for (struct stat above{}; volume.top != "/" && ::stat(parent_of(volume.top).c_str(), &above) == 0 &&
                                above.st_dev == device;) {
        volume.top = parent_of(volume.top);
      }
      const os::FileSystem system(volume.top.c_str());
      volume.is_local = device != shared_device_ && system.is_local();
      volume.is_virtual = system.is_virtual();
    }
    return known->second;
  }

  /// The volume of the nearest existing directory above the path.
  const Volume& around(std::string path) {
    struct stat above {};
    while (::stat(parent_of(path).c_str(), &above) != 0) {
      path = parent_of(path);
    }
    return of(above.st_dev, path);
  }

 private:
  std::uint64_t shared_device_;
  std::map<std::uint64_t, Volume> volumes_;
};

}  // namespace ductile::undo
