#pragma once

#include <map>
#include <span>
#include <utility>

#include <optional>
#include "image/restore/image_file.hpp"

namespace ductile::image {

/// The objects of a checkpoint's images, as files again. Restorers open them through /proc, so this must last
/// until they are done.
class Objects {
 public:
  /// Only those of the images' objects that are wanted, or all. Named shared memory that is there already
  /// serves only if it has the checkpoint's contents.
  explicit Objects(std::span<const ImageFile> images, std::optional<std::vector<Object>> wanted = {});

  const os::Descriptor& file_of(const Object& object) const { return files_.at(key_of(object)).file; }

 private:
  struct Revived {
    Object object;
    std::string name;
    os::Descriptor file;
  };
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Key key_of(const Object& object) { return {object.device, object.inode}; }
  void fill_from(const ImageFile& image);

  std::map<Key, Revived> files_;
};

}  // namespace ductile::image
