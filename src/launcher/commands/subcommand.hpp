#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "launcher/options/flag_spec.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// What follows a subcommand's name.
struct Arguments {
  Words operands;
  /// By the flag's first name, with a word for each use.
  std::map<std::string, Words> flags;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  Words values(const std::string& flag) const { return has(flag) ? flags.at(flag) : Words(); }
  std::optional<std::string> last_value(const std::string& flag) const {
    return has(flag) ? std::optional(flags.at(flag).back()) : std::nullopt;
  }
};

/// One of the things that `ductile` does.
struct Subcommand {
  std::string_view name;
  /// A word for each. If they end with "...", the flags are mpiexec's, and all words count as operands.
  std::string_view operands;
  std::string_view meaning;
  /// Each has one value or none.
  std::vector<FlagSpec> flags;
  /// Returns the exit status.
  int (*run)(const Arguments&);

  bool takes_flags_of_mpiexec() const { return operands.ends_with("..."); }
  /// As "ductile inspect DIR [--json]".
  std::string usage() const;
  std::string help() const;
  /// Wrong usage throws.
  Arguments parse(const Words& words) const;
};

}  // namespace ductile::launcher
