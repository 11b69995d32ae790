#include "launcher/options/flag_spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launcher/common/text.hpp"

namespace ductile::launcher {

std::string FlagSpec::first_name() const {
  return split(names, " ").front();
}

std::string with_dashes(std::string_view name) {
  constexpr std::size_t longest_short_name = 2;
  return fmt::format("{}{}", name.size() <= longest_short_name ? "-" : "--", name);
}

std::string help_entry(std::string_view term, std::string_view meaning) {
  constexpr std::size_t margin = 32;
  constexpr std::size_t width = 100;
  std::string text;
  std::string line = fmt::format("  {} ", term);
  const auto break_line = [&] {
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    line.clear();
  };
  if (line.size() > margin) {
    break_line();
  }
  for (const std::string& word : split(meaning, " ")) {
    if (line.size() + word.size() >= width) {
      break_line();
    }
    line.resize(std::max(line.size(), margin), ' ');
    line += ' ' + word;
  }
  break_line();
  return text;
}

std::string help_for_flags(const std::vector<FlagSpec>& flags, std::size_t most_names,
                           std::string_view indent) {
  constexpr std::size_t names_on_a_line = 4;
  std::string text;
  for (const FlagSpec& flag : flags) {
    const std::vector<std::string> names = split(flag.names, " ");
    std::string term = std::string(indent) + with_dashes(names.front());
    for (std::size_t index = 1; index < std::min(names.size(), most_names); ++index) {
      term += (index % names_on_a_line == 0 ? ",\n  " : ", ") + with_dashes(names[index]);
    }
    text += help_entry(flag.values.empty() ? term : fmt::format("{} {}", term, flag.values), flag.meaning);
  }
  return text;
}

}  // namespace ductile::launcher
