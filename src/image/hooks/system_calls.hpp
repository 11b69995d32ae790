#pragma once

// Language runtimes wait on futexes through `syscall`, and some read clocks through it. Those calls get the
// job's time as the C library's own functions do.

#include "image/hooks/redirection.hpp"

namespace ductile::image {

/// It relies on the redirections of clocks, sleeps and timers.
Redirections system_call_redirections();

}  // namespace ductile::image
