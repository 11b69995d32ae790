#pragma once

// `ps`, `pgrep` and `pkill` find processes by reading /proc, and a script compares what they find with the
// pids that it has kept. So within a restored rank, the listing of /proc and the files `stat`, `status` and
// `children` show known pids (process_ids.hpp). The undo log's hook leads such paths to the right process.

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections process_listing_redirections();

}  // namespace ductile::image
