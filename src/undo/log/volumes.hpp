#pragma once

#include <cstdint>
#include <map>
#include <string>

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

  const Volume& of(std::uint64_t device, const std::string& path);
  /// The volume of the nearest existing directory above the path.
  const Volume& around(std::string path);

 private:
  std::uint64_t shared_device_;
  std::map<std::uint64_t, Volume> volumes_;
};

}  // namespace ductile::undo
