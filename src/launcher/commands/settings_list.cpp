#include "launcher/commands/settings_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/variables.hpp"
#include "base/version.hpp"
#include "launcher/commands/mpiexec.hpp"
#include "launcher/common/json.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/options/mpiexec_flags.hpp"

namespace ductile::launcher {
namespace {

Json describe_flags(const std::vector<FlagSpec>& flags) {
  Json list = Json::array();
  for (const FlagSpec& flag : flags) {
    Words names = split(flag.names, " ");
    std::ranges::transform(names, names.begin(), with_dashes);
    list.push_back({{"names", names}, {"values", split(flag.values, " ")}, {"meaning", flag.meaning}});
  }
  return list;
}

/// All environment variables, each with its meaning.
std::vector<std::pair<Variable, std::string>> list_variables() {
  std::vector<std::pair<Variable, std::string>> list;
  list.reserve(variables::for_flags.size() + variables::others.size());
  for (const Variable& variable : variables::for_flags) {
    list.emplace_back(variable, "the default of " + flag_of(variable));
  }
  for (const Variable& variable : variables::others) {
    list.emplace_back(variable, variable.meaning);
  }
  return list;
}

}  // namespace

std::string settings_as_text(const std::vector<Subcommand>& subcommands) {
  constexpr std::size_t all_names = std::numeric_limits<std::size_t>::max();
  std::string text;
  for (const FlagGroup& group : list_flags()) {
    text += fmt::format("mpiexec: {}\n{}\n", group.title, help_for_flags(group.flags, all_names));
  }
  for (const Subcommand& command : subcommands) {
    if (!command.flags.empty()) {
      text += fmt::format("ductile {}\n{}\n", command.name, help_for_flags(command.flags, all_names));
    }
  }
  text += "Environment\n";
  for (const auto& [variable, meaning] : list_variables()) {
    const std::string now = variable.value() != nullptr ? fmt::format("; now '{}'", variable.value()) : "";
    text += help_entry(fmt::format("{}={}", variable.name, variable.placeholder), meaning + now);
  }
  return text;
}

std::string settings_as_json(const std::vector<Subcommand>& subcommands) {
  Json groups = Json::array();
  for (const FlagGroup& group : list_flags()) {
    groups.push_back({{"title", group.title}, {"flags", describe_flags(group.flags)}});
  }
  Json commands = Json::array();
  for (const Subcommand& command : subcommands) {
    commands.push_back({{"name", command.name},
                        {"operands", split(command.operands, " ")},
                        {"meaning", command.meaning},
                        {"flags", describe_flags(command.flags)}});
  }
  Json environment = Json::array();
  for (const auto& [variable, meaning] : list_variables()) {
    environment.push_back({{"name", variable.name},
                           {"placeholder", variable.placeholder},
                           {"meaning", meaning},
                           {"value", variable.value() != nullptr ? Json(variable.value()) : Json()}});
  }
  return as_line({{"release", version()},
                  {"mpiexec", {{"usage", mpiexec_usage}, {"groups", groups}}},
                  {"commands", commands},
                  {"variables", environment}});
}

}  // namespace ductile::launcher
