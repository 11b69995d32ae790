#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>

#include "image/restore/image_file.hpp"

namespace ductile::image {

/// Turns the memory objects of a checkpoint's images back into files. Restorers open those through this
/// process's /proc/PID/fd, so this must live until they are done.
class RestoredObjects {
 public:
  /// Restores the `wanted` objects, or all. If named shared memory exists already, it must have the
  /// checkpoint's contents.
  explicit RestoredObjects(std::span<const ImageFile> images,
                           std::optional<std::vector<MemoryObject>> wanted = {});

  const os::Descriptor& file_of(const MemoryObject& object) const { return files_.at(key_of(object)).file; }

 private:
  struct RestoredObject {
    MemoryObject object;
    std::string name;
    os::Descriptor file;
  };
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Key key_of(const MemoryObject& object) { return {object.device, object.inode}; }
  void fill_from(const ImageFile& image);

  std::map<Key, RestoredObject> files_;
};

}  // namespace ductile::image
