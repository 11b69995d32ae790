#include "launcher/options/rank_file.hpp"

#include <fmt/format.h>

#include <map>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/placement_values.hpp"
#include "launcher/options/values.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {
namespace {

/// As "0-3", "1:0,2", "0:*" or "0:0;1:0". A number before a colon is a socket.
std::vector<ProcessorChoice> parse_slots(const std::string& origin, const std::string& text) {
  std::vector<ProcessorChoice> choices;
  for (const std::string& group : split(text, ";")) {
    const auto colon = group.find(':');
    const std::string cores = group.substr(colon + 1);
    const auto numbers =
        cores == "*" ? std::vector<std::uint32_t>() : parse_number_list(origin + ": slot", cores);
    if (colon == std::string::npos) {
      choices.push_back({.numbers = numbers});
      continue;
    }
    for (const std::uint32_t socket : parse_number_list(origin + ": slot", group.substr(0, colon))) {
      choices.push_back({.socket = socket, .numbers = numbers});
    }
  }
  return choices;
}

}  // namespace

std::vector<RankPlace> read_rank_file(const std::string& path) {
  std::map<std::uint32_t, RankPlace> by_rank;
  for (const WordLine& line : read_word_file(path, "rank file")) {
    const std::string text = fmt::to_string(fmt::join(line.words, " "));
    const Words words = split(text.substr(0, text.find('#')), " =");
    if (words.size() < 5 || lower_case(words[0]) != "rank" || !lower_case(words[3]).starts_with("slot")) {
      fail_usage("{}: cannot understand '{}'; write 'rank 0=HOST slot=0-3'", line.origin, text);
    }
    const std::uint32_t rank = parse_number(line.origin + ": the rank", words[1]);
    const std::string slots = fmt::to_string(fmt::join(words.begin() + 4, words.end(), ","));
    if (!by_rank.emplace(rank, RankPlace{words[2], parse_slots(line.origin, slots), line.origin}).second) {
      fail_usage("{}: rank {} has a place already", line.origin, rank);
    }
  }
  std::vector<RankPlace> places;
  for (auto& [rank, place] : by_rank) {
    if (rank != places.size()) {
      fail_usage("the rank file '{}' has no line for rank {}", path, places.size());
    }
    places.push_back(std::move(place));
  }
  return places;
}

}  // namespace ductile::launcher
