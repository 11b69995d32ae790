#pragma once

namespace ductile::image {

/// Redirects the functions of the C library that would otherwise show a program that it has been saved or
/// restored: those of time, of waiting, and of the ids of threads and processes.
void redirect_time_and_ids();

}  // namespace ductile::image
