#include "launcher/options/command_line.hpp"

#include <algorithm>
#include <utility>

#include "base/variables.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/flags.hpp"
#include "launcher/options/host_selection.hpp"
#include "launcher/options/mpiexec_flags.hpp"
#include "launcher/options/peer_settings.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {
namespace {

/// Reads mpiexec's command line: sections separated by colons, each with flags and then a program with its
/// arguments.
class CommandLineParser {
 public:
  CommandLineParser() { std::ranges::transform(flags_, std::back_inserter(specs_), &MpiexecFlag::spec); }

  Options parse(const Words& arguments, bool is_restart) {
    if (arguments.empty() || arguments.front() != "--adopt") {
      apply_flag_variables(is_restart);
    }
    read_sections(arguments);
    if (options_.request != Options::Request::run) {
      return options_;
    }
    if (options_.programs.empty()) {
      fail_usage("no program to run; see mpiexec --help");
    }
    program_.hosts.clear();
    if (program_ != Program{}) {
      fail_usage("the last flags are for a program, but none follows them");
    }
    options_.environment.merge(options_.open_mpi.read_tune_files());
    if (!options_.adoption) {
      apply_peer_settings();
    }
    settle_hosts(options_);
    read_network_variables();
    for (Program& program : options_.programs) {
      program.directory = program.directory.empty() ? options_.directory : program.directory;
    }
    return options_;
  }

  Options parse_variables() {
    apply_flag_variables(false);
    options_.programs.emplace_back();
    read_network_variables();
    options_.programs.clear();
    return options_;
  }

 private:
  void apply(const ImpliedFlags& implied) {
    try {
      read_sections(implied.words);
    } catch (const CommandError& error) {
      fail_usage("{}: {}", implied.setting, error.what());
    }
  }

  /// The variables are applied before the flags, so that the flags win.
  void apply_flag_variables(bool is_restart) {
    if (const char* limit = variables::time_limit.value()) {
      set_time_limit(variables::time_limit.name, limit, options_);
    }
    for (const Variable& variable : variables::for_flags) {
      const std::string flag = flag_of(variable);
      if (variable.value() == nullptr || (is_restart && flag == "--checkpoint-dir")) {
        continue;
      }
      const std::string value = variable.value();
      if (variable.placeholder != "0|1") {
        apply({variable.name, {flag, value}});
      } else if (value == "1") {
        apply({variable.name, {flag}});
      } else if (value != "0") {
        fail_usage("{} is '{}', and must be 0 or 1", variable.name, value);
      }
    }
  }

  void apply_peer_settings() {
    for (const ImpliedFlags& implied : find_peer_settings(options_, given_)) {
      apply(implied);
    }
  }

  void read_network_variables() {
    const auto value_of = [this](const Variable& variable) -> std::string {
      for (const Environment* stated : {&options_.programs.front().environment, &options_.environment}) {
        if (stated->contains(variable.name)) {
          return stated->at(variable.name);
        }
      }
      return variable.value() != nullptr ? variable.value() : "";
    };
    options_.network.provider = value_of(variables::provider);
    const std::string& kind = options_.network.endpoint_kind = value_of(variables::endpoint_kind);
    if (!kind.empty() && kind != "connected" && kind != "connectionless") {
      fail_usage("{} is '{}', and must be connected or connectionless", variables::endpoint_kind.name, kind);
    }
  }

  void read_sections(UnreadWords rest) {
    while (!rest.empty() && options_.request == Options::Request::run) {
      if (rest.front() == "--") {
        take_word(rest);
        read_command(rest);
      } else if (rest.front().starts_with('-')) {
        read_flag(rest);
      } else {
        read_command(rest);
      }
    }
  }

  void read_flag(UnreadWords& rest) {
    const ParsedFlag parsed = take_flag(rest, specs_, "see mpiexec --help");
    const MpiexecFlag& flag = flags_[parsed.index];
    if (flag.apply == nullptr) {
      read_configuration(parsed.values.front());
      return;
    }
    given_.insert(flag.spec.first_name());
    if (places_all_programs(flag)) {
      require_one_value(flag, parsed);
    }
    flag.apply({parsed.typed, parsed.values, options_, program_, flag.spec.meaning});
    std::ranges::copy(flag.words_for_restart(parsed.values), std::back_inserter(options_.restart_flags));
  }

  void require_one_value(const MpiexecFlag& flag, const ParsedFlag& parsed) {
    const std::pair use(options_.programs.size(), parsed.values);
    const auto earlier =
        std::exchange(placement_uses_.try_emplace(flag.spec.first_name(), use).first->second, use);
    if (earlier.first != use.first && earlier.second != use.second) {
      fail_usage("{} applies to all programs, and cannot differ between them; use --rankfile", parsed.typed);
    }
  }

  void read_command(UnreadWords& rest) {
    while (!rest.empty() && rest.front() != ":") {
      program_.command.push_back(take_word(rest));
    }
    if (program_.command.empty()) {
      fail_usage("a program is missing {}", rest.empty() ? "after '--'" : "before ':'");
    }
    options_.programs.push_back(std::exchange(program_, {}));
    if (!rest.empty()) {
      take_word(rest);
      if (rest.empty() && !in_configuration_) {
        fail_usage("a program is missing after ':'");
      }
    }
  }

  void read_configuration(const std::string& path) {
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

  std::vector<MpiexecFlag> flags_ = all_mpiexec_flags();
  std::vector<FlagSpec> specs_;
  Options options_;
  std::set<std::string> given_;
  /// Before which program each flag for placement was last given, and with which values.
  std::map<std::string, std::pair<std::size_t, Words>> placement_uses_;
  /// Collects the flags of the program whose name is still to come.
  Program program_;
  bool in_configuration_ = false;
};

}  // namespace

Options parse_command_line(const Words& arguments) {
  return CommandLineParser().parse(arguments, false);
}

Options parse_restart_line(const Words& arguments) {
  return CommandLineParser().parse(arguments, true);
}

Options parse_flag_variables() {
  return CommandLineParser().parse_variables();
}

std::string flag_of(const Variable& variable) {
  const std::string_view name = variable.name;
  std::string flag = "--" + lower_case(name.substr(name.find('_') + 1));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace ductile::launcher
