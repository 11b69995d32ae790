#include "launcher/options/command_line.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/variables.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/options/flags.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {
namespace {

using Rest = std::span<const std::string>;

std::string take(Rest& rest) {
  std::string word = rest.front();
  rest = rest.subspan(1);
  return word;
}

/// Reads sections, each of flags and then a command, with a colon between two of them.
class Parser {
 public:
  Options parse(const Words& arguments);

 private:
  void read_sections(Rest rest);
  void read_flag(Rest& rest);
  void read_command(Rest& rest);
  void read_configuration(const std::string& path);

  Options options_;
  /// The flags so far of the program that comes next.
  Program program_;
  bool in_configuration_ = false;
};

Options Parser::parse(const Words& arguments) {
  if (const char* limit = variables::time_limit.value()) {
    set_time_limit(variables::time_limit.name, limit, options_);
  }
  read_sections(arguments);
  if (options_.request != Options::Request::run) {
    return options_;
  }
  if (options_.programs.empty()) {
    fail_usage("no program to run; see mpiexec --help");
  }
  if (program_ != Program{}) {
    fail_usage("the last flags are for a program, but none follows them");
  }
  options_.environment.merge(options_.open_mpi.variables());
  return options_;
}

void Parser::read_sections(Rest rest) {
  while (!rest.empty() && options_.request == Options::Request::run) {
    if (rest.front() == "--") {
      take(rest);
      read_command(rest);
    } else if (rest.front().starts_with('-')) {
      read_flag(rest);
    } else {
      read_command(rest);
    }
  }
}

void Parser::read_flag(Rest& rest) {
  const std::string word = take(rest);
  const auto equals = word.find('=');
  FlagUse use{word.substr(0, equals), {}, options_, program_};
  if (equals != std::string::npos) {
    use.values.push_back(word.substr(equals + 1));
  }
  const Flag& flag = find_flag(use.flag);
  const std::size_t wanted = flag.value_count();
  while (use.values.size() < wanted) {
    const auto assignment = use.values.empty() ? std::string::npos : use.value().find('=');
    if (assignment != std::string::npos) {
      // One word NAME=VALUE serves for two.
      use.values = {use.value().substr(0, assignment), use.value().substr(assignment + 1)};
    } else if (rest.empty()) {
      fail_usage("{} needs {}", use.flag, wanted == 1 ? "a value" : "a name and a value");
    } else {
      use.values.push_back(take(rest));
    }
  }
  if (flag.apply == nullptr) {
    read_configuration(use.value());
    return;
  }
  flag.apply(use);
  std::ranges::copy(flag.words_for_restart(use.values), std::back_inserter(options_.restart_flags));
  if (use.values.size() > wanted) {
    fail_usage("{} takes no value", use.flag);
  }
}

void Parser::read_command(Rest& rest) {
  while (!rest.empty() && rest.front() != ":") {
    program_.command.push_back(take(rest));
  }
  if (program_.command.empty()) {
    fail_usage("a program is missing {}", rest.empty() ? "after '--'" : "before ':'");
  }
  options_.programs.push_back(std::exchange(program_, {}));
  if (!rest.empty()) {
    take(rest);
    if (rest.empty() && !in_configuration_) {
      fail_usage("a program is missing after ':'");
    }
  }
}

void Parser::read_configuration(const std::string& path) {
  if (std::exchange(in_configuration_, true)) {
    fail_usage("a configuration file cannot name another");
  }
  for (const WordLine& line : read_word_file(path, "configuration file")) {
    try {
      read_sections(line.words);
    } catch (const CommandError& error) {
      fail_usage("{}: {}", line.origin, error.what());
    }
  }
  in_configuration_ = false;
}

}  // namespace

Options parse_command_line(const Words& arguments) {
  return Parser().parse(arguments);
}

}  // namespace ductile::launcher
