#include "launcher/commands/subcommand.hpp"

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/flag_parser.hpp"

namespace ductile::launcher {

std::string Subcommand::usage() const {
  std::string text = fmt::format("ductile {}{}{}", name, operands.empty() ? "" : " ", operands);
  for (const FlagSpec& flag : flags) {
    text +=
        fmt::format(" [{}{}{}]", with_dashes(flag.first_name()), flag.values.empty() ? "" : " ", flag.values);
  }
  return text;
}

std::string Subcommand::help() const {
  return help_entry(fmt::format("{} {}", name, operands), meaning) + help_for_flags(flags, 2, "  ");
}

Arguments Subcommand::parse(const Words& words) const {
  if (takes_flags_of_mpiexec()) {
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

}  // namespace ductile::launcher
