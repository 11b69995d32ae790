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
  /// By each flag's first name: the value of each use, which is empty for a flag that takes none.
  std::map<std::string, Words> flags;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  Words values(const std::string& flag) const { return has(flag) ? flags.at(flag) : Words(); }
  std::optional<std::string> last_value(const std::string& flag) const {
    return has(flag) ? std::optional(flags.at(flag).back()) : std::nullopt;
  }
};

/// One command of `ductile`, such as `ductile status`.
struct Subcommand {
  std::string_view name;
  /// A word for each operand, as "JOB COUNT". If they end with "...", the command takes mpiexec's flags, and
  /// all its words are passed on as operands.
  std::string_view operands;
  std::string_view meaning;
  /// Each flag takes one value or none.
  std::vector<FlagSpec> flags;
  /// Returns the exit status.
  int (*run)(const Arguments&);

  bool takes_flags_of_mpiexec() const { return operands.ends_with("..."); }
  /// As "ductile inspect DIR [--json]".
  std::string usage() const;
  std::string help() const;
  /// Wrong usage fails with status 2.
  Arguments parse(const Words& words) const;
};

}  // namespace ductile::launcher
