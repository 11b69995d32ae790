#include "launcher/options/spelling.hpp"

#include <algorithm>

#include "launcher/common/text.hpp"

namespace ductile::launcher {
namespace {

/// Whether so many slips explain the difference. A slip adds, drops or changes a letter, or swaps two.
bool is_within(std::size_t slips, std::string_view typed, std::string_view word) {
  const auto common = std::ranges::mismatch(typed, word).in1 - typed.begin();
  typed.remove_prefix(common);
  word.remove_prefix(common);
  if (typed.empty() || word.empty() || slips == 0) {
    return std::max(typed.size(), word.size()) <= slips;
  }
  const bool is_swap = typed.size() > 1 && word.size() > 1 && typed[0] == word[1] && typed[1] == word[0];
  return is_within(slips - 1, typed.substr(1), word) || is_within(slips - 1, typed, word.substr(1)) ||
         is_within(slips - 1, typed.substr(1), word.substr(1)) ||
         (is_swap && is_within(slips - 1, typed.substr(2), word.substr(2)));
}

}  // namespace

std::optional<std::string> guess_meant_word(std::string_view typed, const std::vector<std::string>& known) {
  // Any word is a few slips away from a short one.
  constexpr std::size_t letters_per_slip = 3;
  constexpr std::size_t most_slips = 3;
  const std::string lowered = lower_case(typed);
  for (std::size_t slips = 0; slips <= std::min(typed.size() / letters_per_slip, most_slips); ++slips) {
    const auto is_near = [&](const std::string& word) { return is_within(slips, lowered, lower_case(word)); };
    if (const auto word = std::ranges::find_if(known, is_near); word != known.end()) {
      return *word;
    }
  }
  const auto is_longer = [&](const std::string& word) { return word.starts_with(lowered); };
  const auto word = std::ranges::find_if(known, is_longer);
  return word != known.end() && typed.size() >= letters_per_slip ? std::optional(*word) : std::nullopt;
}

}  // namespace ductile::launcher
