#pragma once

// A timer that is set for a time of the job's clocks is set for the same moment on the host's. Once it runs,
// a checkpoint saves it by the time that it has left.

#include <ctime>
#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_timer_redirections(std::vector<Redirection>& redirections);

/// The replacements of timer_settime and timerfd_settime.
int job_timer_settime(timer_t timer, int flags, const itimerspec* setting, itimerspec* earlier);
int job_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* earlier);

}  // namespace ductile::image
