#pragma once

#include "image/restore/image_file.hpp"

namespace ductile::image {

Machine describe_this_machine();

/// Fails, with the cause, unless a process that was saved on `saved` can go on on `here`.
void check_machine(const Machine& saved, const Machine& here);

/// The same for the image's process and this machine.
void check_fit(const ImageFile& image);

}  // namespace ductile::image
