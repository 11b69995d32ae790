#pragma once

#include <map>
#include <string>
#include <vector>

namespace ductile::launcher {

/// What Open MPI's --mca and --tune say. Most of that tunes Open MPI, and means nothing here. But both can
/// also place ranks, and set the program's own variables, on which its answer may depend.
struct OpenMpiSettings {
  std::map<std::string, std::string> parameters;
  std::vector<std::string> tune_files;

  /// Adds the parameters of the tune files. Returns the environment variables that the parameter
  /// mca_base_env_list and each -x in the tune files set. A variable that is named without a value gets the
  /// launcher's.
  std::map<std::string, std::string> read_tune_files();
};

}  // namespace ductile::launcher
