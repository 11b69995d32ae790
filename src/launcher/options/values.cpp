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
#include "os/signal_name.hpp"

namespace ductile::launcher {
namespace {

constexpr double max_seconds = 1e9;

/// Takes the known qualifiers off the end of a path, which may itself hold colons.
Words take_qualifiers(std::string_view& path) {
  Words qualifiers;
  for (auto cut = path.find_last_of(":,"); cut != std::string_view::npos; cut = path.find_last_of(":,")) {
    const std::string qualifier = lower_case(path.substr(cut + 1));
    if (qualifier != "nocopy" && qualifier != "copy" && qualifier != "nojobid" && qualifier != "raw") {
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

os::Nanoseconds parse_positive_duration(std::string_view what, std::string_view text) {
  const os::Nanoseconds time = parse_duration(what, text);
  if (time <= 0) {
    fail_usage("{} needs a time above 0", what);
  }
  return time;
}

int parse_checkpoint_signal(std::string_view what, std::string_view text) {
  const std::string wanted = lower_case(text);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGURG, SIGXCPU}) {
    const std::string name = lower_case(os::abbreviation_of(signal));
    if (wanted == name || wanted == "sig" + name || wanted == std::to_string(signal)) {
      return signal;
    }
  }
  fail_usage("{} does not know '{}'; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM, CONT, URG or XCPU", what,
             text);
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
    std::string_view rest = directive;
    const bool is_copied = std::ranges::count(take_qualifiers(rest), "nocopy") == 0;
    const std::string name = lower_case(rest.substr(0, rest.find('=')));
    const bool has_path = name.size() + 1 < rest.size();
    if (name == "tag" || name == "rank" || name == "tag-detailed" || name == "tag-fullname") {
      output.tag = name == "tag" ? open_mpi_tag : name == "rank" ? "[%r]<%s>: " : "[1,%r][%h]<%s>: ";
    } else if (name == "timestamp") {
      output.has_time_stamps = true;
    } else if (name == "merge" || name == "merge-stderr-to-stdout") {
      output.merge_streams = true;
    } else if ((name == "dir" || name == "directory") && has_path) {
      parse_output_directory(directive.substr(name.size() + 1), output);
    } else if ((name == "file" || name == "filename") && has_path) {
      output.output_pattern = literal_pattern(rest.substr(name.size() + 1)) + ".%R.out";
      output.error_pattern = literal_pattern(rest.substr(name.size() + 1)) + ".%R.err";
      output.copy_files_to_streams = is_copied;
    } else if (!name.empty()) {
      fail_usage("{} does not know '{}'; use tag, rank, timestamp, merge, dir=DIRECTORY or file=NAME", what,
                 directive);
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
