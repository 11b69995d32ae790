#pragma once

#include <set>
#include <string>
#include <vector>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// The folder in which a restart keeps what it removes or overwrites. A file lies there under its path from
/// the run directory, or else under its whole path. What is there is never replaced, so a restart that is
/// repeated after a kill loses nothing.
class SetAside {
 public:
  SetAside(std::string folder, std::string root) : folder_(std::move(folder)), root_(std::move(root)) {}

  /// Where the copy that `copy` makes under this name is, if there is one.
  std::optional<std::string> find_copy(const std::string& name) const;

  /// Keeps a copy of the file at `source` under the name. Of a large file, only these ranges are copied, to
  /// the same offsets in a sparse file whose name says so.
  void copy(const std::string& source, const std::string& name, const RangeSet& ranges);

  /// Takes the file or link away from its place.
  void move(const std::string& path);

  /// Makes the names in the folder durable.
  void sync();

 private:
  std::string place_of(const std::string& name) const;
  void create_parents(const std::string& place);

  std::string folder_;
  std::string root_;
  std::set<std::string> unsynced_;
};

}  // namespace ductile::undo
