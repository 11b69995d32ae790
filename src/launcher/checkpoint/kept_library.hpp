#pragma once

#include "launcher/checkpoint/job_folder.hpp"

namespace ductile::launcher {

/// Restored ranks run the library that they were saved with, and can talk only to processes that run the
/// same. So if Ductile has been upgraded since, this makes a folder with the checkpoint's libraries for the
/// job's new processes, and returns its path. Otherwise, and for a checkpoint that lacks them, the result is
/// empty.
std::string keep_saved_library(const SavedJob& saved, const JobFolder& job_folder);

}  // namespace ductile::launcher
