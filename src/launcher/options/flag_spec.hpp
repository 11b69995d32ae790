#pragma once

// The one description of each flag. The parser, the help, `ductile settings`, the man pages and the shell's
// completion all work from it.

#include <string>
#include <string_view>
#include <vector>

namespace ductile::launcher {

struct FlagSpec {
  /// The flag's spellings, without dashes and separated by blanks. The usual ones come first.
  std::string_view names;
  /// A word for each value that follows the flag, as "NAME VALUE". A word may list the choices, as
  /// "ssh|slurm".
  std::string_view values;
  /// The help text. Empty for an internal flag, which is never listed or suggested.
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

/// A help entry for each flag, which shows at most `most_names` of its spellings.
std::string help_for_flags(const std::vector<FlagSpec>& flags, std::size_t most_names,
                           std::string_view indent = "");

}  // namespace ductile::launcher
