#include "launcher/options/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/output_patterns.hpp"

namespace ductile::launcher {
namespace {

constexpr double max_seconds = 1e9;

constexpr std::array<std::pair<std::string_view, Level>, 12> level_names{{
    {"hwthread", Level::thread},
    {"core", Level::core},
    {"l1cache", Level::core},
    {"l2cache", Level::core},
    {"l3cache", Level::cache},
    {"numa", Level::numa},
    {"socket", Level::socket},
    {"package", Level::socket},
    {"node", Level::host},
    {"board", Level::host},
    {"slot", Level::host},
    {"none", Level::host},
}};

Level parse_level(std::string_view what, std::string_view name) {
  for (const auto& [known, level] : level_names) {
    if (known == name) {
      return level;
    }
  }
  fail_usage("{} does not know '{}'; use hwthread, core, l3cache, numa, socket, node or none", what, name);
}

void parse_modifier(std::string_view what, std::string_view modifier, PlacementOptions& placement) {
  constexpr std::array<std::string_view, 7> without_effect{
      "oversubscribe", "nooversubscribe", "overload-allowed", "overload", "if-supported", "span", "corecpus"};
  if (modifier.starts_with("pe=")) {
    placement.cores_per_rank = parse_count(what, modifier.substr(3));
  } else if (modifier == "hwtcpus") {
    placement.threads_are_cores = true;
  } else if (modifier == "report") {
    placement.report_bindings = true;
  } else if (std::find(without_effect.begin(), without_effect.end(), modifier) == without_effect.end()) {
    fail_usage("{} does not know the modifier '{}'", what, modifier);
  }
}

/// Takes the known qualifiers off the end of a path, which may itself hold colons.
Words take_qualifiers(std::string_view& path) {
  Words qualifiers;
  for (auto cut = path.find_last_of(":,"); cut != std::string_view::npos; cut = path.find_last_of(":,")) {
    const std::string qualifier = lower_case(path.substr(cut + 1));
    if (qualifier != "nocopy" && qualifier != "nojobid") {
      break;
    }
    qualifiers.push_back(qualifier);
    path = path.substr(0, cut);
  }
  return qualifiers;
}

}  // namespace

std::uint32_t parse_count(std::string_view what, std::string_view text) {
  const std::uint32_t count = to_number(text).value_or(0);
  if (count == 0 || count > max_ranks) {
    fail_usage("{} needs a whole number from 1 to {}, not '{}'", what, max_ranks, text);
  }
  return count;
}

std::uint32_t parse_number(std::string_view what, std::string_view text) {
  const auto value = to_number(text);
  if (!value) {
    fail_usage("{} needs a whole number from 0 to {}, not '{}'", what, UINT32_MAX, text);
  }
  return *value;
}

os::Nanoseconds parse_duration(std::string_view what, std::string_view text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
  const std::string_view unit(end, text.end());
  const double unit_seconds = unit == "h" ? 3600 : unit == "m" ? 60 : unit == "s" || unit.empty() ? 1 : 0;
  const double seconds = amount * unit_seconds;
  if (error != std::errc{} || unit_seconds == 0 || !(seconds >= 0 && seconds <= max_seconds)) {
    fail_usage("{} needs a time such as 90, 0.5s, 10m or 2h, not '{}'", what, text);
  }
  return static_cast<os::Nanoseconds>(seconds * os::second);
}

int parse_checkpoint_signal(std::string_view what, std::string_view text) {
  const std::string wanted = lower_case(text);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGURG, SIGXCPU}) {
    const std::string name = lower_case(::sigabbrev_np(signal));
    if (wanted == name || wanted == "sig" + name || wanted == std::to_string(signal)) {
      return signal;
    }
  }
  fail_usage("{} does not know '{}'; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM, CONT, URG or XCPU", what,
             text);
}

void parse_binding(std::string_view what, std::string_view text, PlacementOptions& placement) {
  const Words parts = split(lower_case(text), ":,");
  placement.bind_to = parse_level(what, parts.empty() ? "" : parts.front());
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (to_number(parts[index]) && *placement.bind_to <= Level::core) {
      placement.cores_per_rank = parse_count(what, parts[index]);
    } else {
      parse_modifier(what, parts[index], placement);
    }
  }
}

void parse_mapping(std::string_view what, std::string_view text, PlacementOptions& placement) {
  const Words parts = split(lower_case(text), ":,");
  std::size_t index = 0;
  if (parts.size() >= 3 && parts.front() == "ppr") {
    placement.ranks_per_part = parse_count(what, parts[1]);
    placement.counted_by = parse_level(what, parts[2]);
    index = 3;
  } else if (!text.starts_with(':')) {
    placement.spread_over = parse_level(what, parts.empty() ? "" : parts.front());
    placement.round_robin_hosts = parts.front() == "node";
    index = 1;
  }
  for (; index < parts.size(); ++index) {
    parse_modifier(what, parts[index], placement);
  }
}

void parse_output_directory(std::string_view text, OutputOptions& output) {
  const Words qualifiers = take_qualifiers(text);
  const auto has = [&](const char* wanted) {
    return std::count(qualifiers.begin(), qualifiers.end(), wanted) > 0;
  };
  if (text.empty()) {
    fail_usage("the directory for the ranks' output has no name");
  }
  output.output_pattern = literal_pattern(text) + (has("nojobid") ? "" : "/1") + "/rank.%R/%s";
  output.error_pattern = output.output_pattern;
  output.copy_files_to_streams = !has("nocopy");
}

void parse_output_directives(std::string_view what, std::string_view text, OutputOptions& output) {
  for (const std::string& directive : split(text, ",")) {
    const std::string name = lower_case(directive.substr(0, directive.find('=')));
    if (name == "tag") {
      output.tag = open_mpi_tag;
    } else if (name == "merge" || name == "merge-stderr-to-stdout") {
      output.merge_streams = true;
    } else if ((name == "dir" || name == "directory") && name.size() < directive.size()) {
      parse_output_directory(directive.substr(name.size() + 1), output);
    } else {
      fail_usage("{} does not know '{}'; use tag, merge or dir=DIRECTORY", what, directive);
    }
  }
}

std::string make_output_directives_absolute(std::string_view text) {
  std::string anchored;
  for (std::string directive : split(text, ",")) {
    if (const auto equals = directive.find('=');
        equals != std::string::npos && equals + 1 < directive.size()) {
      directive.replace(equals + 1, std::string::npos,
                        std::filesystem::absolute(directive.substr(equals + 1)));
    }
    anchored += (anchored.empty() ? "" : ",") + directive;
  }
  return anchored;
}

}  // namespace ductile::launcher
