#pragma once

#include "image/restore/image_file.hpp"

namespace ductile::image {

MachineInfo describe_this_machine();

/// Fails, with the cause, unless a process that was saved on the machine `saved` can run on the machine
/// `here`.
void check_machine(const MachineInfo& saved, const MachineInfo& here);

/// Fails, with the cause, unless the image's process can run on this machine.
void check_compatibility(const ImageFile& image);

}  // namespace ductile::image
