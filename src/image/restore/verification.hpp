#pragma once

#include <functional>
#include <span>

#include "image/restore/image_file.hpp"

namespace ductile::image {

/// Checks every page of the images, on as many threads as there are processors. `note_percent` is called with
/// the progress, on the calling thread.
void verify_pages(std::span<const ImageFile> images,
                  const std::function<void(std::size_t)>& note_percent = {});

}  // namespace ductile::image
