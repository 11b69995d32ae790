#pragma once

// From Linux 6.7 on, the kernel can note which pages a process writes: a page is write-protected through
// userfaultfd, and the kernel lifts that by itself at the first write, whoever makes it. A capture then need
// not read the other pages. The first write to each costs a page fault, so only memory that changes little is
// protected.
//
// A mapping can belong to one userfaultfd only, and does not merge with its neighbours meanwhile. So tracking
// ends for good when the program or the network opens a userfaultfd, or when an `mremap` fails because of it.

#include <cstdint>

#include "image/format.hpp"
#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections tracking_redirections();

/// Any thread may call it.
void end_write_tracking();

/// The functions below are for a process whose other threads are parked.

/// Begins a capture. Returns the descriptor that tracking needs, or -1 if there is none.
int begin_tracked_capture(Lineage& lineage);
/// For a restored process, once its descriptors are back.
void forget_write_tracking();

/// Returns whether the private, anonymous mapping is tracked from now on. `was_tracked` is what /proc says.
bool try_to_track(std::uint64_t start, std::uint64_t size, bool was_tracked);

/// Protects the present pages of a tracked range within one block. Returns those that were not protected, or
/// all if it fails. `page_map` is /proc/self/pagemap.
PageSet protect_written_pages(int page_map, std::uint64_t start, std::uint64_t size);

}  // namespace ductile::image
