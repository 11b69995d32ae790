#include "launcher/options/flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/spelling.hpp"

namespace ductile::launcher {
namespace {

std::size_t find_flag(std::string_view typed, std::span<const FlagSpec> known, std::string_view advice) {
  std::vector<std::string> documented;
  for (std::size_t index = 0; index < known.size(); ++index) {
    const std::vector<std::string> names = split(known[index].names, " ");
    if (std::ranges::count(names, typed.substr(typed.starts_with("--") ? 2 : 1)) > 0) {
      return index;
    }
    if (!known[index].meaning.empty()) {
      documented.insert(documented.end(), names.begin(), names.end());
    }
  }
  const std::string_view name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  if (const std::optional<std::string> meant = guess_meant_word(name, documented)) {
    fail_usage("unknown flag '{}'; did you mean {}?", typed, with_dashes(*meant));
  }
  fail_usage("unknown flag '{}'; {}", typed, advice);
}

}  // namespace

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

std::string take_word(UnreadWords& words) {
  std::string word = words.front();
  words = words.subspan(1);
  return word;
}

ParsedFlag take_flag(UnreadWords& words, std::span<const FlagSpec> known, std::string_view advice) {
  const std::string word = take_word(words);
  const auto equals = word.find('=');
  const std::string typed = word.substr(0, equals);
  const std::size_t index = find_flag(typed, known, advice);
  const std::size_t wanted = split(known[index].values, " ").size();
  std::vector<std::string> values;
  if (equals != std::string::npos) {
    values.push_back(word.substr(equals + 1));
  }
  if (values.size() > wanted) {
    fail_usage("{} takes no value", typed);
  }
  while (values.size() < wanted) {
    const auto assignment = values.empty() ? std::string::npos : values.front().find('=');
    if (assignment != std::string::npos) {
      // A flag that needs a name and a value also takes them as one word, NAME=VALUE.
      values = {values.front().substr(0, assignment), values.front().substr(assignment + 1)};
    } else if (words.empty()) {
      fail_usage("{} needs {}", typed, wanted == 1 ? "a value" : "a name and a value");
    } else {
      values.push_back(take_word(words));
    }
  }
  return {index, typed, std::move(values)};
}

}  // namespace ductile::launcher
