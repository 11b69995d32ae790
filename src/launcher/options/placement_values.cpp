#include "launcher/options/placement_values.hpp"

#include <algorithm>
#include <array>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/rank_file.hpp"
#include "launcher/options/values.hpp"

namespace ductile::launcher {
namespace {

constexpr std::pair<std::string_view, Level> level_names[] = {
    {"hwthread", Level::thread}, {"core", Level::core},      {"l1cache", Level::core},
    {"l2cache", Level::core},    {"l3cache", Level::cache},  {"numa", Level::numa},
    {"socket", Level::socket},   {"package", Level::socket}, {"node", Level::host},
    {"machine", Level::host},    {"board", Level::host},     {"slot", Level::host},
    {"none", Level::host},
};

Level parse_level(std::string_view what, std::string_view name) {
  for (const auto& [known, level] : level_names) {
    if (known == name) {
      return level;
    }
  }
  fail_usage("{} does not know '{}'; use hwthread, core, l3cache, numa, socket, node or none", what, name);
}

/// A list of processors has commas of its own.
Words split_modifiers(const std::string& text) {
  Words parts;
  for (const std::string& part : split(text, ":,")) {
    if (!parts.empty() && parts.back().starts_with("pe-list=") && std::isdigit(part.front()) != 0) {
      parts.back() += ',' + part;
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

/// Gives each rank the next of the cores that a list has named.
void bind_in_order(std::string_view what, PlacementOptions& placement) {
  if (!placement.usable) {
    fail_usage("{} needs a list of cores before it; use --cpu-set or pe-list=", what);
  }
  for (const std::uint32_t core : placement.usable->numbers) {
    placement.listed.push_back({.numbers = {core}});
  }
  placement.usable.reset();
}

void parse_modifier(std::string_view what, std::string_view modifier, PlacementOptions& placement) {
  constexpr std::array<std::string_view, 8> without_effect{"oversubscribe", "overload-allowed", "overload",
                                                           "no-overload",   "if-supported",     "corecpus",
                                                           "inherit",       "noinherit"};
  if (modifier.starts_with("pe=")) {
    placement.cores_per_rank = parse_count(what, modifier.substr(3));
  } else if (modifier.starts_with("pe-list=")) {
    placement.usable = {.numbers = parse_number_list(what, modifier.substr(modifier.find('=') + 1))};
  } else if (modifier == "ordered") {
    bind_in_order(what, placement);
  } else if (modifier == "hwtcpus") {
    placement.threads_are_cores = true;
  } else if (modifier == "nooversubscribe") {
    placement.forbids_more_ranks_than_slots = true;
  } else if (modifier == "nolocal") {
    placement.avoids_own_host = true;
  } else if (modifier == "report" || modifier == "display") {
    placement.report_bindings = true;
  } else if (modifier == "span") {
    fail_usage("{} does not support span; use --map-by ppr:COUNT:LEVEL, with --rank-by node if need be",
               what);
  } else if (std::ranges::count(without_effect, modifier) == 0) {
    fail_usage("{} does not know the modifier '{}'", what, modifier);
  }
}

}  // namespace

std::vector<std::uint32_t> parse_number_list(std::string_view what, std::string_view text) {
  constexpr std::uint32_t most_processors = 8192;
  std::vector<std::uint32_t> numbers;
  for (const std::string& item : split(text, ", ")) {
    const auto dash = item.find('-');
    const auto first = to_number(item.substr(0, dash));
    const auto last = to_number(item.substr(dash + 1));
    if (!first || !last || *last < *first || *last >= most_processors) {
      fail_usage("{} needs numbers of processors such as 0-3,8, not '{}'", what, item);
    }
    for (std::uint32_t number = *first; number <= *last; ++number) {
      numbers.push_back(number);
    }
  }
  if (numbers.empty()) {
    fail_usage("{} names no processor", what);
  }
  return numbers;
}

void parse_binding(std::string_view what, std::string_view text, PlacementOptions& placement) {
  const std::string lowered = lower_case(text);
  placement.listed.clear();
  if (constexpr std::string_view user = "user:"; lowered.starts_with(user)) {
    for (std::string set : split(lowered.substr(user.size()), ",")) {
      std::ranges::replace(set, '+', ',');
      placement.listed.push_back({.is_by_kernel = true, .numbers = parse_number_list(what, set)});
    }
    return placement.listed.empty() ? fail_usage("{} names no processor", what) : placement.bind_to.reset();
  }
  const Words parts = split(lowered, ":,");
  const std::string level = parts.empty() ? "" : parts.front();
  placement.bind_to = level == "cpu-list" ? std::nullopt : std::optional(parse_level(what, level));
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (to_number(parts[index]) && placement.bind_to <= Level::core) {
      placement.cores_per_rank = parse_count(what, parts[index]);
    } else {
      parse_modifier(what, parts[index], placement);
    }
  }
}

bool names_rank_file(std::string_view mapping) {
  return lower_case(mapping).starts_with("rankfile");
}

void parse_mapping(std::string_view what, std::string_view text, PlacementOptions& placement) {
  const std::string lowered = lower_case(text);
  if (names_rank_file(text)) {
    const auto file = lowered.find("file=");
    if (file == std::string::npos) {
      fail_usage("{} rankfile needs the file, as rankfile:file=NAME", what);
    }
    const auto start = text.find('=', file) + 1;
    const auto end = std::min(text.find(':', start), text.size());
    placement.rank_file = read_rank_file(std::string(text.substr(start, end - start)));
    const auto first = lowered.find(':');
    for (const std::string& modifier :
         split(lowered.substr(first, file - first) + lowered.substr(end), ":")) {
      parse_modifier(what, modifier, placement);
    }
    return;
  }
  const Words parts = split_modifiers(lowered);
  const std::string first = parts.empty() ? "" : parts.front();
  std::size_t index = 1;
  if (parts.size() >= 3 && first == "ppr") {
    placement.ranks_per_part = parse_count(what, parts[1]);
    placement.counted_by = parse_level(what, parts[2]);
    index = 3;
  } else if (text.starts_with(':') || first.starts_with("pe-list=")) {
    index = 0;
  } else if (first == "seq") {
    placement.is_sequential = true;
  } else {
    placement.spread_over = parse_level(what, first);
    placement.round_robin_hosts = first == "node";
  }
  for (; index < parts.size(); ++index) {
    parse_modifier(what, parts[index], placement);
  }
}

void parse_ranking(std::string_view what, std::string_view text, PlacementOptions& placement) {
  const std::string order = lower_case(text);
  if (order.ends_with("span")) {
    fail_usage("{} does not support span; use --rank-by node or socket, or --rankfile", what);
  }
  placement.ranks_fill_hosts = order != "node";
  if (order != "slot") {
    placement.ranked_by = order.ends_with("fill") ? Level::core : parse_level(what, order);
  }
}

}  // namespace ductile::launcher
