#pragma once

// Linux keeps user and group ids for each thread, so the C library signals all threads when one changes them.
// It has stale ids for restored threads (thread_ids.hpp), so it would miss them, or signal the wrong thread
// for ever. In a restored process, setuid and its relatives therefore find the threads in /proc.

#include <csignal>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections credential_redirections();

/// The parking signal also carries the requests to change ids, so its handler calls this first. If the signal
/// is such a request, this makes the change and returns true.
bool follow_credential_change(const siginfo_t& information);

}  // namespace ductile::image
