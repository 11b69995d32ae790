#pragma once

// The files that a process was started with, as by `mpiexec ... 7<file`. All ranks of a host, and the
// launcher, share one open file description for each.

#include "image/capture/descriptors.hpp"

namespace ductile::image {

/// Notes the files that the process has been started with, and how far each has been read or written.
void note_inherited_files();

/// Notes the inherited files anew in a restored process. `numbers_in_launcher` has the launcher's descriptor
/// for each of the image's descriptions.
void note_restored_files(std::span<const OpenFile> files, const std::int32_t* numbers_in_launcher);

/// The lowest number under which the launcher holds this file's open file description, or -1 if it does not.
int find_number_in_launcher(CaptureContext& context, pid_t launcher, const OpenFile& file);

/// Whether the launcher has the same file, pipe or socket open as its descriptor `number`.
bool is_open_in_launcher(pid_t launcher, const OpenFile& file, int number);
/// Whether the launcher's descriptor, which must be open, stays so across exec.
bool is_passed_on_by_launcher(CaptureContext& context, pid_t launcher, int number);

/// Whether an inherited file has been read or written since the process was started. `pread` leaves no trace.
bool has_been_used(const OpenFile& file);

}  // namespace ductile::image
