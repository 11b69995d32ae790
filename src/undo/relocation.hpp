#pragma once

#include <string>
#include <vector>

namespace ductile::undo {

/// Where a job's run directory is, and where it has been. The *root* is the nearest directory that held both
/// the launcher's working directory and the checkpoints when the job started.
struct Relocation {
  std::string root;
  std::vector<std::string> old_roots;

  /// The path's counterpart in the present root. The longest root that matches decides, as in the hook.
  std::string apply(const std::string& path) const;
  /// Whether the path lies in a place from which the job has been copied or moved.
  bool is_left_behind(const std::string& path) const { return apply(path) != path; }
  void move_to(const std::string& new_root);
};

}  // namespace ductile::undo
