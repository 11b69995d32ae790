#pragma once

// The syntax of flags, for mpiexec and for every `ductile` command. A flag takes one dash or two. Its values
// are the words that follow it, and the first may be joined to it, as in --timeout=90.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/options/flag_spec.hpp"

namespace ductile::launcher {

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
