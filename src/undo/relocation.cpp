#include "undo/relocation.hpp"

#include <utility>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

std::string Relocation::apply(const std::string& path) const {
  std::optional<std::string> shortest = path_below(path, root);
  for (const std::string& old_root : old_roots) {
    if (auto rest = path_below(path, old_root); rest && (!shortest || rest->size() < shortest->size())) {
      shortest = std::move(rest);
    }
  }
  return shortest ? root + *shortest : path;
}

void Relocation::move_to(const std::string& new_root) {
  old_roots.push_back(std::exchange(root, new_root));
  std::erase(old_roots, root);
}

}  // namespace ductile::undo
