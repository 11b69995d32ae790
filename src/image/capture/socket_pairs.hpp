#pragma once

#include <sys/types.h>

#include "image/workshop.hpp"

namespace ductile::image {

/// The inode of the other end if this is an end of what `socketpair` has made, and else 0.
ino_t find_paired_socket(Workshop& workshop, int socket, ino_t inode);

}  // namespace ductile::image
