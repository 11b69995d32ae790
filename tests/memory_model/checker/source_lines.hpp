#pragma once

#include <map>
#include <set>
#include <string>

#include "checker/checker.hpp"

namespace ductile::memory_model {

struct SourceLine {
  auto operator<=>(const SourceLine&) const = default;

  /// Without its folder.
  std::string file;
  int number = 0;
  std::string text;
};

/// Finds the project's line for each site that has one, past the inlined functions of the C++ library.
std::map<Site, SourceLine> find_source_lines(const std::set<Site>& sites);

}  // namespace ductile::memory_model
