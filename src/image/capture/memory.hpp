#pragma once

#include <span>

#include "image/capture/writer.hpp"
#include "image/workshop.hpp"

namespace ductile::image {

/// Adds the address space to the image. The mappings that start at `blank` addresses return as zeros.
void save_memory(Workshop& workshop, Writer& writer, std::span<const std::uint64_t> blank);

}  // namespace ductile::image
