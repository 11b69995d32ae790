#include "launcher/process/find_program.hpp"

#include <unistd.h>

#include <filesystem>
#include <vector>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

std::string find_program(const std::string& name, const std::string& directory,
                         const std::string& search_path, const std::string& launch_directory) {
  namespace fs = std::filesystem;
  const bool is_bare = name.find('/') == std::string::npos;
  std::vector<fs::path> candidates;
  if (is_bare) {
    for (const std::string& folder : split(search_path, ":")) {
      candidates.push_back(fs::path(directory) / folder / name);
    }
  }
  candidates.push_back(fs::path(directory) / name);
  candidates.push_back(fs::path(launch_directory) / name);

  std::string unusable;
  for (const fs::path& candidate : candidates) {
    std::error_code ignored;
    const fs::file_status status = fs::status(candidate, ignored);
    if (fs::is_regular_file(status) && ::access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate);
    }
    if (unusable.empty() && (is_bare ? fs::is_regular_file(status) : fs::exists(status))) {
      unusable = candidate;
    }
  }
  if (!unusable.empty()) {
    throw CommandError(control::exit_status::not_executable,
                       fmt::format("cannot run '{}': it is not an executable file", unusable));
  }
  throw CommandError(control::exit_status::no_such_program,
                     fmt::format("no such program: '{}'{}", name,
                                 is_bare ? " is neither in PATH nor in the working directory" : ""));
}

}  // namespace ductile::launcher
