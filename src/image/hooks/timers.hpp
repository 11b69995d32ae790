#pragma once

// Converts the absolute time for which a timer is set from the job's time to the host's (clocks.hpp). A timer
// that is running needs no conversion, since a checkpoint saves the time that it has left. Timers that
// start threads get helper threads from here, since the C library's own way fails after a restart.

#include <ctime>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections timer_redirections();

/// The replacements of the system call timer_settime, and of timerfd_settime.
int job_raw_timer_settime(unsigned id, int flags, const itimerspec* setting, itimerspec* earlier);
int job_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* earlier);

}  // namespace ductile::image
