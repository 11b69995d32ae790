#pragma once

// A signal ends a blocked write that has already moved some bytes, and the call returns their number. A
// program that handles no signals may never have met that, and drop the rest. So these calls are redirected
// to functions that go on with the rest if the thread has been parked meanwhile.

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections transfer_redirections();

/// Each handler in which the thread may have been parked calls this.
void note_parking();

}  // namespace ductile::image
