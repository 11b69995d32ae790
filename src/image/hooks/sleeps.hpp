#pragma once

// The kernel does not resume a sleep or a poll after a signal handler, and does not always tell how much of
// it was left. So these calls go through functions that note when they are due, and take them up again if it
// was only the parking signal that ended them.

#include <csignal>
#include <ctime>
#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_sleep_redirections(std::vector<Redirection>& redirections);

/// The replacement of clock_nanosleep.
int whole_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* remainder);

/// For the handler of `signal`, which has made a call fail in a thread that has this mask. If a signal of the
/// program's has come meanwhile, that one is handled now, and the call stays interrupted.
void note_interruption(const sigset_t& mask, int signal);

}  // namespace ductile::image
