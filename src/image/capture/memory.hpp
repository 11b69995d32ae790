#pragma once

#include "image/capture/image_writer.hpp"
#include "image/capture/mappings.hpp"

namespace ductile::image {

/// Adds the process's mappings and their contents to the image. Those that are attached are restored as
/// zeros.
void save_memory(CaptureContext& context, ImageWriter& writer, CaptureVector<ProcessMapping> mappings,
                 FunctionRef<bool(const ProcessMapping&)> is_attached);

}  // namespace ductile::image
