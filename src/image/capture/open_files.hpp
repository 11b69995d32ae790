#pragma once

// Decides how the descriptor of a regular file or directory is restored, and adds its file to the image.
// These functions fail at a descriptor that cannot be restored.

#include "image/capture/descriptors.hpp"

namespace ductile::image {

/// Whether the file is in /proc or /sys, where the kernel makes up the contents.
bool is_kernel_file(const OpenFile& file);

void classify_file(CaptureContext& context, ImageWriter& writer, OpenFile& file, const struct stat& status);

/// For a file whose description the launcher also has, as its descriptor `number`.
void classify_inherited_file(CaptureContext& context, ImageWriter& writer, OpenFile& file,
                             const struct stat& status, int number);

/// Saves the contents of the files that were classified as objects.
void save_file_contents(CaptureContext& context, ImageWriter& writer, std::span<const OpenFile> files);

}  // namespace ductile::image
