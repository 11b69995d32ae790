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
  /// What it means if named shared memory is there already.
  enum class Existing {
    /// It is the job's own, and has been taken back to the checkpoint.
    is_trusted,
    /// It serves only if its contents are those of the checkpoint.
    is_compared,
  };

  /// Only those of the images' objects that are wanted, or all.
  explicit Objects(std::span<const ImageFile> images, std::optional<std::vector<Object>> wanted = {},
                   Existing existing = Existing::is_trusted);

  const os::Descriptor& file_of(const Object& object) const { return files_.at(key_of(object)).file; }

 private:
  struct Revived {
    Object object;
    std::string name;
    os::Descriptor file;
    bool is_left_alone = false;
  };
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Key key_of(const Object& object) { return {object.device, object.inode}; }
  static void create(Revived& revived, Existing existing);
  void fill_from(const ImageFile& image);

  std::map<Key, Revived> files_;
};

}  // namespace ductile::image
