#pragma once

// Decides how the descriptor of a regular file or directory is to return, and tells the image of its file.
// These give up at one that could not return.

#include "image/capture/descriptors.hpp"

namespace ductile::image {

/// Whether it is in /proc or /sys, where the kernel makes up the contents.
bool is_kernel_file(const OpenFile& file);

void classify_file(Workshop& workshop, Writer& writer, OpenFile& file, const struct stat& status);

/// For one that the parent shares, as its descriptor `number`.
void classify_inherited_file(Workshop& workshop, Writer& writer, OpenFile& file, const struct stat& status,
                             int number);

/// Saves the contents of those that are objects.
void save_file_contents(Workshop& workshop, Writer& writer, std::span<const OpenFile> files);

}  // namespace ductile::image
