#include "launcher/commands/subcommand.hpp"

#include <algorithm>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {
namespace {

const Setting& find_own_flag(const Subcommand& command, const std::string& typed) {
  const auto flag = std::ranges::find_if(
      command.flags, [&](const Setting& candidate) { return candidate.is_spelled(typed); });
  if (flag == command.flags.end()) {
    fail_unknown_flag(typed, command.flags, "use: " + command.usage());
  }
  return *flag;
}

}  // namespace

std::string Subcommand::usage() const {
  std::string text = fmt::format("ductile {}{}{}", name, operands.empty() ? "" : " ", operands);
  for (const Setting& flag : flags) {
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
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) {
      arguments.operands.push_back(*word);
      continue;
    }
    const auto equals = word->find('=');
    const std::string typed = word->substr(0, equals);
    const Setting& flag = find_own_flag(*this, typed);
    Words& uses = arguments.flags[flag.first_name()];
    if (flag.values.empty() && equals != std::string::npos) {
      fail_usage("{} takes no value", typed);
    } else if (flag.values.empty()) {
      uses.emplace_back();
    } else if (equals != std::string::npos) {
      uses.push_back(word->substr(equals + 1));
    } else if (++word != words.end()) {
      uses.push_back(*word);
    } else {
      fail_usage("{} needs a value", typed);
    }
  }
  if (const std::size_t wanted = split(operands, " ").size(); arguments.operands.size() != wanted) {
    fail_usage("too {} arguments; use: {}", arguments.operands.size() < wanted ? "few" : "many", usage());
  }
  return arguments;
}

}  // namespace ductile::launcher
