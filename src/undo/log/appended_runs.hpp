#pragma once

// Several jobs may append to one file. When one restarts, it takes its lines out, and the others' lines move.
// So a run of appended bytes is known by its first and last bytes too.

#include <vector>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// Gives each run the offset where it is now, which is never later than it was. Changes nothing, and returns
/// false, unless all runs have a head and are found.
bool try_to_locate(const OpenFile& file, std::vector<AppendedRun>& runs);

}  // namespace ductile::undo
