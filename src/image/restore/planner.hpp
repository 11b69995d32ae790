#pragma once

#include <string>
#include <string_view>

#include "image/restore/objects.hpp"
#include "os/clock.hpp"

namespace ductile::image {

/// The restorer's file, which lies beside the libraries.
inline constexpr std::string_view restorer_name = "ductile-restorer";

/// Returns a memory file with the plan by which the restorer becomes the image's process. The last three
/// arguments go into the Handover. The restorer must inherit the descriptors in `descriptions`.
os::Descriptor plan_restoration(const ImageFile& image, const RestoredObjects& objects,
                                os::Nanoseconds clock_offset, std::string_view note,
                                std::span<const int> descriptions = {});

/// The path by which other processes can open a descriptor of this process. The restorer takes the path of
/// its plan as its last argument.
std::string path_for_others(const os::Descriptor& file);

}  // namespace ductile::image
