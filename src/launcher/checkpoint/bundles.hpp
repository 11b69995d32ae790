#pragma once

#include <vector>

#include "base/process_set.hpp"
#include "launcher/checkpoint/saved_job.hpp"

namespace ductile::launcher {

/// The groups of a checkpoint's processes that share memory, such as a window, or a file offset, and so must
/// come back on one host.
std::vector<ProcessSet> find_bundles(const SavedJob& job);

}  // namespace ductile::launcher
