#pragma once

// Linux keeps user and group ids for each thread, so the C library signals all threads when one changes them.
// It would miss restored threads, or signal the wrong one without end (thread_ids.hpp). In a restored process
// setuid and its relatives therefore find the threads in /proc.

#include <csignal>
#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_credential_redirections(std::vector<Redirection>& redirections);

/// For the handler of the parking signal, which serves here too. It says whether the signal was such an
/// order.
bool follow_credential_change(const siginfo_t& information);

}  // namespace ductile::image
