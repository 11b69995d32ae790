#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/common/text.hpp"

namespace ductile::launcher {

/// Whether the edit distance is at most `edits`. An edit adds, drops or changes a letter, or swaps two
/// neighbours.
inline bool is_within_edits(std::size_t edits, std::string_view typed, std::string_view word) {
  const auto common = std::ranges::mismatch(typed, word).in1 - typed.begin();
  typed.remove_prefix(common);
  word.remove_prefix(common);
  if (typed.empty() || word.empty() || edits == 0) {
    return std::max(typed.size(), word.size()) <= edits;
  }
  const bool is_swap = typed.size() > 1 && word.size() > 1 && typed[0] == word[1] && typed[1] == word[0];
  return is_within_edits(edits - 1, typed.substr(1), word) ||
         is_within_edits(edits - 1, typed, word.substr(1)) ||
         is_within_edits(edits - 1, typed.substr(1), word.substr(1)) ||
         (is_swap && is_within_edits(edits - 1, typed.substr(2), word.substr(2)));
}

/// The known word that `typed` is a typo of, or else the first one that starts with `typed`.
inline std::optional<std::string> guess_meant_word(std::string_view typed,
                                                   const std::vector<std::string>& known) {
  // Any word is a few edits away from a short one, so short words are allowed fewer.
  constexpr std::size_t letters_per_edit = 3;
  constexpr std::size_t most_edits = 3;
  const std::string lowered = lower_case(typed);
  for (std::size_t edits = 0; edits <= std::min(typed.size() / letters_per_edit, most_edits); ++edits) {
    const auto is_near = [&](const std::string& word) {
      return is_within_edits(edits, lowered, lower_case(word));
    };
    if (const auto word = std::ranges::find_if(known, is_near); word != known.end()) {
      return *word;
    }
  }
  const auto is_longer = [&](const std::string& word) { return word.starts_with(lowered); };
  const auto word = std::ranges::find_if(known, is_longer);
  return word != known.end() && typed.size() >= letters_per_edit ? std::optional(*word) : std::nullopt;
}

}  // namespace ductile::launcher
