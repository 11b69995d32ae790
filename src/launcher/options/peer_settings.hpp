#pragma once

// The environment variables and MCA parameters by which scripts for other launchers place ranks. Each stands
// for flags of ours.

#include <set>
#include <string>
#include <vector>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

struct ImpliedFlags {
  /// The variable or parameter, for error messages.
  std::string setting;
  Words words;
};

/// Looks at --mca, then at the variables that flags set, and then at the launcher's own. A setting
/// gives way to the flags on its subject among those `given`, which are known by their first names.
std::vector<ImpliedFlags> find_peer_settings(const Options& options, const std::set<std::string>& given);

}  // namespace ductile::launcher
