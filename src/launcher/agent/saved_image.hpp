#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "control/protocol/job_messages.hpp"
#include "image/restore/image_file.hpp"
#include "image/restore/planner.hpp"
#include "os/clock.hpp"
#include "undo/relocation.hpp"

namespace ductile::launcher {

/// One image of a checkpoint. The manifest stores it, so a change to its fields needs a new manifest version.
struct SavedImage {
  /// Absent for an image of the store.
  std::optional<ProcessId> process;
  /// The host on which the image was written.
  HostId host{};
  /// For a process, what its clock read. For the store, the segment of each of the image's objects, in their
  /// order.
  os::Nanoseconds time = 0;
  std::vector<control::SegmentId> segments;
  std::uint64_t size = 0;
  /// The checksum of the image's header, so that no other image can pass for it.
  std::uint64_t checksum = 0;
  /// A rank has an image for each process of its tree.
  image::TreePlace place;

  std::string file_name() const {
    return !process            ? fmt::format("store-{}.image", number(host))
           : place.member == 0 ? fmt::format("rank-{}.image", ordinal_of(*process))
                               : fmt::format("rank-{}.{}.image", ordinal_of(*process), place.member);
  }

  /// Fails unless the folder has this very image. The paths of the image's files follow the relocation.
  image::ImageFile open(const std::string& folder, const undo::Relocation& relocation = {}) const {
    image::ImageFile found(folder + '/' + file_name());
    if (found.size() != size || found.header().checksum != checksum) {
      fail(ErrorClass::other, "'{}' is not the image that the manifest lists", found.path());
    }
    if (!relocation.old_roots.empty()) {
      found.relocate_files([&](const std::string& path) { return relocation.apply(path); });
    }
    return found;
  }
};

}  // namespace ductile::launcher
