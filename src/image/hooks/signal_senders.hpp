#pragma once

// A signal's `si_pid` gives the pid by which its sender is known (process_ids.hpp). From a restart on, the
// program's handlers are therefore called through one that translates it.

#include <csignal>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections signal_sender_redirections();

/// A restored process calls this once it has its handlers back, and before its threads run.
void wrap_signal_handlers();

void translate_sender(siginfo_t& information);

}  // namespace ductile::image
