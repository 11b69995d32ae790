#pragma once

// The C library sends the signals of all SIGEV_THREAD timers to one helper thread, whose id it keeps out of
// reach. After a restart that id is stale, so each new timer of that kind gets a helper thread of its own.

#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_timer_creation_redirections(std::vector<Redirection>& redirections);

}  // namespace ductile::image
