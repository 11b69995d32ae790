#pragma once

// What is said once about each flag and variable. The help, `ductile settings`, the man pages, the shell's
// completion and the hints for mistyped flags are all made from it.

#include <string>
#include <string_view>
#include <vector>

namespace ductile::launcher {

struct FlagSpec {
  /// With blanks between them, the usual ones first. A flag's have no dashes.
  std::string_view names;
  /// A word for each value that follows it, as "NAME VALUE". A word may list the choices, as "ssh|slurm".
  std::string_view values;
  /// Empty for one that is not meant for users.
  std::string_view meaning;

  std::string first_name() const;
};

struct FlagGroup {
  std::string_view title;
  std::vector<FlagSpec> flags;
};

/// A flag as it is usually typed: "-n", "--timeout".
std::string with_dashes(std::string_view name);

/// One entry of a help text: the term, and beside it the meaning, wrapped.
std::string help_entry(std::string_view term, std::string_view meaning);

/// The entries of some flags, each under at most so many of its names.
std::string help_for_flags(const std::vector<FlagSpec>& flags, std::size_t most_names,
                           std::string_view indent = "");

}  // namespace ductile::launcher
