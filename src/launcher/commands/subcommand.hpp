#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/flags.hpp"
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

  /// As "ductile inspect DIR [--json]".
  std::string usage() const {
    std::string text = fmt::format("ductile {}{}{}", name, operands.empty() ? "" : " ", operands);
    for (const FlagSpec& flag : flags) {
      text += fmt::format(" [{}{}{}]", with_dashes(flag.first_name()), flag.values.empty() ? "" : " ",
                          flag.values);
    }
    return text;
  }

  std::string help() const {
    return help_entry(fmt::format("{} {}", name, operands), meaning) + help_for_flags(flags, 2, "  ");
  }

  /// Wrong usage fails with status 2.
  Arguments parse(const Words& words) const {
    if (operands.ends_with("...")) {
      return {words};
    }
    Arguments arguments;
    for (UnreadWords rest = words; !rest.empty();) {
      if (rest.front().starts_with('-')) {
        const ParsedFlag flag = take_flag(rest, flags, "use: " + usage());
        arguments.flags[flags[flag.index].first_name()].push_back(flag.values.empty() ? ""
                                                                                      : flag.values.front());
      } else {
        arguments.operands.push_back(take_word(rest));
      }
    }
    if (const std::size_t wanted = split(operands, " ").size(); arguments.operands.size() != wanted) {
      fail_usage("too {} arguments; use: {}", arguments.operands.size() < wanted ? "few" : "many", usage());
    }
    return arguments;
  }
};

}  // namespace ductile::launcher
