#pragma once

#include <string>
#include <string_view>

#include "image/restore/objects.hpp"
#include "os/clock.hpp"

namespace ductile::image {

/// The restorer's file, which lies beside the libraries.
inline constexpr std::string_view restorer_name = "ductile-restorer";

/// A memory file that tells the restorer how to become the image's process. The last three arguments are for
/// the Handover. The restorer must be started with the descriptors in `descriptions`.
os::Descriptor plan_restoration(const ImageFile& image, const Objects& objects, os::Nanoseconds clock_offset,
                                std::string_view note, std::span<const int> descriptions = {});

/// The name by which other processes can open a descriptor of this one. The restorer takes that of its plan
/// as its last argument.
std::string path_for_others(const os::Descriptor& file);

}  // namespace ductile::image
