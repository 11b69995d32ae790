#pragma once

// The files that a process was started with, as by `mpiexec ... 7<file`. All ranks of a host, and the
// launcher, share one open file description for each.

#include "image/capture/descriptors.hpp"

namespace ductile::image {

/// Notes the files that the process has been started with, and how far each has been read or written.
void note_inherited_files();

/// Notes what has become of those in a restored process. The launcher holds each of the image's descriptions
/// under the given number.
void note_restored_files(std::span<const OpenFile> files, const std::int32_t* numbers_in_parent);

/// The lowest number under which the parent holds this file's open file description, or -1 if it does not.
int find_number_in_parent(Workshop& workshop, const OpenFile& file);

/// Whether the parent has the same file, pipe or socket open as its descriptor `number`.
bool is_open_in_parent(const OpenFile& file, int number);
/// Whether the parent's descriptor, which must be open, stays so across exec.
bool is_passed_on_by_parent(Workshop& workshop, int number);

/// Whether an inherited file has been read or written since the process was started. `pread` leaves no trace.
bool has_been_used(const OpenFile& file);

}  // namespace ductile::image
