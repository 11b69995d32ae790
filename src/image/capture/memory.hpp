#pragma once

#include <span>

#include "image/capture/image_writer.hpp"
#include "image/capture_context.hpp"

namespace ductile::image {

/// Adds the address space to the image. The mappings that start at the addresses in `blank` are restored as
/// zeros.
void save_memory(CaptureContext& context, ImageWriter& writer, std::span<const std::uint64_t> blank);

}  // namespace ductile::image
