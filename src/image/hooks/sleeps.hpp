#pragma once

// The kernel does not resume a sleep or a poll after a signal handler, and does not always tell how much time
// was left. So these calls are redirected to functions that note the time at which the wait ends, and that
// wait again if only the parking signal has interrupted them.

#include <csignal>
#include <ctime>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections sleep_redirections();

/// The replacement of clock_nanosleep.
int job_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* remainder);

/// The handler of the parking `signal` calls this if it has interrupted a system call. `mask` is the thread's
/// own. If one of the program's signals has come meanwhile, it is handled now, and the call fails with EINTR.
/// Otherwise the call is repeated.
void note_interruption(const sigset_t& mask, int signal);

}  // namespace ductile::image
