#pragma once

// The one description of each flag, and the syntax of flags, for mpiexec and for every `ductile` command. The
// parser, the help, `ductile settings`, the man pages and the shell's completion all work from the
// description.
//
// A flag takes one dash or two. Its values are the words that follow it, and the first may be joined to it,
// as in --timeout=90.

#include <span>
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

/// The part of a command line that has not been read yet.
using UnreadWords = std::span<const std::string>;

struct ParsedFlag {
  /// Its position among the known flags.
  std::size_t index = 0;
  /// As the user spelled it, for error messages.
  std::string typed;
  /// As many as its FlagSpec names.
  std::vector<std::string> values;
};

/// There must be a word left.
std::string take_word(UnreadWords& words);

/// Takes the flag at the front of `words`, and its values. Wrong usage fails with status 2. The message for
/// an unknown flag names the one that was probably meant, or else ends with `advice`.
ParsedFlag take_flag(UnreadWords& words, std::span<const FlagSpec> known, std::string_view advice);

}  // namespace ductile::launcher
