#pragma once

// Some code makes its system calls without the C library, as Rust's rustix and liburing do. The hook looks
// for such calls in each loaded object, and gives detours to those that concern files.

#include <link.h>

namespace ductile::undo::hook {

/// No thread may run the object's code meanwhile, nor this function. Returns false if a call is left unseen.
bool divert_inline_calls(const link_map& object);

}  // namespace ductile::undo::hook
