#pragma once

// What makes two launches the same case, so that one may resume the other.

#include <optional>
#include <string>
#include <vector>

#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// Describes a launch of these programs from this process. No file is read, since most jobs are never saved.
SavedLaunch describe_launch(std::vector<PortableProgram> programs, std::vector<std::uint32_t> ranks,
                            bool has_input);
/// Adds the checksums of the files that have not changed since the launch.
void add_checksums(SavedLaunch& launch);

/// How the saved job differs, as "with 2 ranks of lmp -in a". A number of ranks that is 0 in `present` fits
/// any.
std::optional<std::string> find_difference(const SavedLaunch& saved, const SavedLaunch& present);

/// The programs and the files in their arguments that are not what they were at the launch.
std::vector<std::string> list_changed_files(const SavedLaunch& launch);

/// The inherited variables that differ between two launches of one command, but for those that always do.
Words list_changed_variables(const SavedLaunch& saved, const SavedLaunch& present);

}  // namespace ductile::launcher
