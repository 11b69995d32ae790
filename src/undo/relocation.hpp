#pragma once

#include <string>
#include <utility>
#include <vector>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// Where a job's run directory is, and where it has been. The *root* is the nearest directory that held both
/// the launcher's working directory and the checkpoints when the job started.
struct Relocation {
  std::string root;
  std::vector<std::string> old_roots;

  /// The path's counterpart in the present root. The longest root that matches decides, as in the hook.
  std::string apply(const std::string& path) const {
    std::optional<std::string> shortest = path_below(path, root);
    for (const std::string& old_root : old_roots) {
      if (auto rest = path_below(path, old_root); rest && (!shortest || rest->size() < shortest->size())) {
        shortest = std::move(rest);
      }
    }
    return shortest ? root + *shortest : path;
  }

  /// Whether the path lies in a place from which the job has been copied or moved.
  bool is_left_behind(const std::string& path) const { return apply(path) != path; }

  void move_to(const std::string& new_root) {
    old_roots.push_back(std::exchange(root, new_root));
    std::erase(old_roots, root);
  }
};

}  // namespace ductile::undo
