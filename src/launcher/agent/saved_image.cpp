#include "launcher/agent/saved_image.hpp"

#include "base/error.hpp"

namespace ductile::launcher {

std::string SavedImage::file_name() const {
  return process ? fmt::format("rank-{}.image", ordinal_of(*process))
                 : fmt::format("store-{}.image", number(host));
}

image::ImageFile SavedImage::open(const std::string& folder, const undo::Relocation& relocation) const {
  image::ImageFile found(folder + '/' + file_name());
  if (found.size() != size || found.header().checksum != checksum) {
    fail(ErrorClass::other, "'{}' is not the image that the manifest lists", found.path());
  }
  if (!relocation.old_roots.empty()) {
    found.relocate_files([&](const std::string& path) { return relocation.apply(path); });
  }
  return found;
}

}  // namespace ductile::launcher
