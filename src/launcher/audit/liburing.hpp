#pragma once

// From version 2.2 on, liburing makes its system calls itself, so the undo log's hook cannot see that a
// queue is set up. The library's symbols are therefore pointed at wrappers, which tell the hook.

#include <link.h>

namespace ductile::launcher {

/// Does nothing for another library. Must be called before anything binds to the object.
void wrap_liburing(const link_map& object);

/// For an object that is being unloaded.
void forget_liburing(const link_map& object);

}  // namespace ductile::launcher
