#include "launcher/options/mpiexec_flags.hpp"

#include <cstdlib>
#include <filesystem>
#include <span>

#include "base/initial_errhandler.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/job_name.hpp"
#include "launcher/options/placement_values.hpp"
#include "launcher/options/values.hpp"

namespace ductile::launcher {
namespace {

/// `kind` is as "file".
const std::string& name_in(Use use, std::string_view kind) {
  if (use.value().empty()) {
    fail_usage("{} needs the name of a {}", use.flag, kind);
  }
  return use.value();
}

void set_variable(Use use, Environment& environment, const std::string& name, const std::string& value) {
  if (name.empty()) {
    fail_usage("{} needs the name of a variable", use.flag);
  }
  environment[name] = value;
}

/// Open MPI's -x. It holds for all programs when it comes before the first.
void export_variable(Use use) {
  Environment& environment = use.options.programs.empty() ? use.options.environment : use.program.environment;
  const auto equals = use.value().find('=');
  if (equals != std::string::npos) {
    set_variable(use, environment, use.value().substr(0, equals), use.value().substr(equals + 1));
  } else if (const char* inherited = std::getenv(use.value().c_str())) {
    set_variable(use, environment, use.value(), inherited);
  }
}

void set_input_rank(Use use) {
  use.options.shares_input = use.value() == "all";
  use.options.input_rank.reset();
  if (use.value() != "none") {
    use.options.input_rank = use.options.shares_input ? 0 : parse_number(use.flag, use.value());
  }
}

void set_process_limit(Use use) {
  const std::string value = lower_case(use.value());
  const bool is_unlimited = value == "infinite" || value == "system";
  use.options.limits.processes =
      is_unlimited ? std::nullopt : std::optional(parse_count(use.flag, use.value()));
}

void set_initial_errhandler(Use use) {
  if (!find_initial_errhandler(use.value())) {
    fail_usage("{} does not know '{}'; use {}", use.flag, use.value(), initial_errhandler_choices);
  }
  use.options.environment[variables::initial_errhandler.name] = use.value();
}

void set_stream_buffering(Use use) {
  if (use.value() != "0" && use.value() != "1" && use.value() != "2") {
    fail_usage("{} does not know '{}'; use 0 for none, 1 for lines or 2 for blocks", use.flag, use.value());
  }
  use.options.environment[variables::stream_buffering.name] = use.value();
}

void set_failure_policy(Use use) {
  const std::string& policy = use.value();
  if (policy != "abort" && policy != "continue" && policy != "shrink" && policy != "restart") {
    fail_usage("{} does not know '{}'; use abort, continue, shrink or restart", use.flag, policy);
  }
  use.options.limits.on_failure = policy == "continue"  ? control::OnFailure::carry_on
                                  : policy == "shrink"  ? control::OnFailure::shrink
                                  : policy == "restart" ? control::OnFailure::restart
                                                        : control::OnFailure::abort;
}

void tolerate_failures(Use use) {
  use.options.limits.on_failure = control::OnFailure::carry_on;
}

/// Open MPI's --with-ft.
void choose_fault_tolerance(Use use) {
  if (use.value() == "ulfm" || use.value() == "mpi" || use.value() == "yes") {
    tolerate_failures(use);
  } else if (use.value() != "no") {
    fail_usage("{} does not know '{}'; use ulfm, mpi or no", use.flag, use.value());
  }
}

void adopt(Use use) {
  use.options.adoption = {JobNumber{parse_number(use.flag, use.values[0]) % job_numbers}, use.values[1]};
  use.options.input_rank.reset();
  use.options.placement.bind_to = Level::host;
}

void ask_for_profile(Use use) {
  use.options.environment[variables::profiled.name] = "1";
  if (use.options.events_file.empty()) {
    use.options.events_file = "profile.events";
    Words& kept = use.options.restart_flags;
    kept.insert(kept.end(), {"--events", std::filesystem::absolute(use.options.events_file)});
  }
}

void set_job_name(Use use) {
  check_job_name(use.value());
  use.options.job_name = use.value();
}

constexpr auto kept_as_path = MpiexecFlag::AtRestart::kept_as_path;

constexpr MpiexecFlag program_flags[] = {
    {{"n np c", "COUNT", "ranks; by default the hosts' slots, or 1"},
     [](Use use) { use.program.ranks = parse_count(use.flag, use.value()); },
     dropped},
    {{"wdir wd", "DIRECTORY", "working directory"},
     [](Use use) { use.program.directory = use.value(); },
     dropped},
    {{"path", "DIRECTORIES", "where to look for the program before PATH"},
     [](Use use) { use.program.search_path = use.value(); },
     dropped},
    {{"env", "NAME VALUE", "set a variable"},
     [](Use use) { set_variable(use, use.program.environment, use.values[0], use.values[1]); },
     dropped},
    {{"envlist", "NAME,...", "inherit only these variables"},
     [](Use use) { use.program.inherited = split(use.value(), ","); },
     dropped},
    {{"envnone", "", "inherit no variable"}, [](Use use) { use.program.inherited.emplace(); }, dropped},
};

constexpr MpiexecFlag job_flags[] = {
    {{"configfile app", "FILE", "read the programs from a file, one on each line"}, nullptr, dropped},
    {{"job", "NAME", "the name that ductile's commands use; by default the program's"},
     set_job_name,
     dropped},
    {{"genv", "NAME VALUE", "set a variable for all programs; the others are inherited"},
     [](Use use) { set_variable(use, use.options.environment, use.values[0], use.values[1]); },
     dropped},
    {{"x", "NAME[=VALUE]", "the same; after the first program, for the next one only"},
     export_variable,
     dropped},
    {{"genvlist", "NAME,...", "inherit only these variables"},
     [](Use use) { use.options.inherited = split(use.value(), ","); },
     dropped},
    {{"genvnone", "", "inherit no variable"}, [](Use use) { use.options.inherited.emplace(); }, dropped},
    {{"timeout", "TIME", "end the job with status 124 after 90, 0.5s, 10m or 2h"},
     [](Use use) { set_time_limit(use.flag, use.value(), use.options); }},
    {{"grace-period", "TIME", "how long ranks may stay after INT or TERM; by default 5s"},
     [](Use use) { use.options.limits.grace_period = parse_duration(use.flag, use.value()); }},
    {{"max-procs usize", "COUNT", "decline to grow beyond so many processes"}, set_process_limit},
    {{"gwdir", "DIRECTORY", "the working directory of all programs that have none of their own"},
     [](Use use) { use.options.directory = use.value(); },
     dropped},
    {{"events", "FILE", "add failures, resizes and checkpoints to a file, for ductile report"},
     [](Use use) { use.options.events_file = name_in(use, "file"); },
     kept_as_path},
    {{"profile", "", "at the end, say where the time in MPI went; ductile report draws it"},
     ask_for_profile,
     dropped},
    {{"h help", "", "print the usage"}, [](Use use) { use.options.request = Options::Request::help; }},
    {{"V version info", "", "print the release"},
     [](Use use) { use.options.request = Options::Request::version; }},
    {{"adopt", "JOB SOCKET", ""}, adopt, dropped},
};

constexpr MpiexecFlag stream_flags[] = {
    {{"l prepend-rank", "", "start each line with its rank"},
     [](Use use) { use.options.output.tag = "[%r] "; }},
    {{"tag-output", "", "the same in Open MPI's form"},
     [](Use use) { use.options.output.tag = open_mpi_tag; }},
    {{"prepend-pattern", "PATTERN",
      "start each line with a pattern; %r stands for the rank and %h for the host"},
     [](Use use) { use.options.output.tag = use.value(); }},
    {{"outfile-pattern outfile", "PATTERN", "write standard output to these files"},
     [](Use use) { use.options.output.output_pattern = use.value(); },
     kept_as_path},
    {{"errfile-pattern errfile", "PATTERN", "write standard error to these files"},
     [](Use use) { use.options.output.error_pattern = use.value(); },
     kept_as_path},
    {{"output-filename output-directory", "DIRECTORY", "copy output to DIRECTORY/1/rank.N/stdout and stderr"},
     [](Use use) { parse_output_directory(use.value(), use.options.output); },
     kept_as_path},
    {{"output", "DIRECTIVE,...", "Open MPI's list, as tag,merge or dir=logs:nocopy"},
     [](Use use) { parse_output_directives(use.flag, use.value(), use.options.output); },
     MpiexecFlag::AtRestart::kept_as_directives},
    {{"merge-stderr-to-stdout", "", "treat both streams as standard output"},
     [](Use use) { use.options.output.merge_streams = true; }},
    {{"timestamp-output prepend-timestamp", "", "start each line with the date and time"},
     [](Use use) { use.options.output.has_time_stamps = true; }},
    {{"stream-buffering", "0|1|2",
      "C's standard output is unbuffered, or passed on by lines or blocks; by default 1"},
     set_stream_buffering,
     dropped},
    {{"stdin s", "RANK", "who reads standard input, or none or all; by default rank 0"}, set_input_rank},
};

constexpr MpiexecFlag failure_flags[] = {
    {{"on-failure", "abort|continue|shrink|restart",
      "abort, the default, ends the job unless it is in a Reinit region; with continue the other ranks get "
      "ULFM errors; with shrink a Reinit region goes on without replacements; restart returns to the newest "
      "checkpoint, or to the start"},
     set_failure_policy},
    {{"with-ft", "ulfm|mpi|no", "Open MPI's spelling of --on-failure continue"}, choose_fault_tolerance},
    {{"disable-auto-cleanup enable-recovery", "", "the same as --on-failure continue"}, tolerate_failures},
    {{"initial-errhandler", "NAME", "the first error handler of MPI_COMM_WORLD, as mpi_errors_return"},
     set_initial_errhandler,
     dropped},
    {{"max-recoveries", "COUNT", "give up after so many recoveries; by default 100"},
     [](Use use) { use.options.limits.max_recoveries = parse_number(use.flag, use.value()); }},
};

constexpr MpiexecFlag checkpoint_flags[] = {
    {{"checkpoint-dir", "DIRECTORY", "where checkpoints go; by default NAME.checkpoint"},
     [](Use use) { use.options.checkpoints.directory = name_in(use, "directory"); },
     dropped},
    {{"checkpoint-every", "TIME", "save the job at this interval"},
     [](Use use) { use.options.checkpoints.interval = parse_positive_duration(use.flag, use.value()); }},
    {{"checkpoint-on", "SIGNAL", "on that signal, save the job and end with status 75"},
     [](Use use) { use.options.checkpoints.signal = parse_checkpoint_signal(use.flag, use.value()); }},
    {{"checkpoint-keep", "COUNT", "how many checkpoints to keep; by default 2"},
     [](Use use) { use.options.checkpoints.kept = parse_count(use.flag, use.value()); }},
    {{"checkpoint-patience", "TIME", "how long ranks may take to come to rest; by default 10s"},
     [](Use use) { use.options.checkpoints.patience = parse_positive_duration(use.flag, use.value()); }},
    {{"resume", "", "continue this command's job if it is unfinished, and else start"},
     [](Use use) { use.options.checkpoints.resumes = true; },
     dropped},
    {{"from", "NUMBER", "for --resume or a restart: use this checkpoint, and no other"},
     [](Use use) { use.options.checkpoints.chosen = parse_count(use.flag, use.value()); },
     dropped},
    {{"accept-file-changes", "",
      "return to a checkpoint even if files have changed in a way that cannot be taken back"},
     [](Use use) { use.options.checkpoints.accepts_file_changes = true; },
     dropped},
};

std::vector<std::pair<std::string_view, std::span<const MpiexecFlag>>> flag_groups() {
  return {
      {"For the next program", program_flags},
      {"For the job", job_flags},
      {"Hosts", host_flags()},
      {"Binding", binding_flags()},
      {"Input and output", stream_flags},
      {"Failures", failure_flags},
      {"Checkpoints", checkpoint_flags},
      {"Flags of other launchers that have nothing to do here", ignored_flags()},
      // Completion leaves out the last group.
      {"Flags of other launchers that are refused, and what to do", refused_flags()},
  };
}

}  // namespace

Words MpiexecFlag::words_for_restart(const Words& values) const {
  if (at_restart == dropped ||
      (at_restart == AtRestart::kept_as_mapping && names_rank_file(values.front()))) {
    return {};
  }
  Words words{"--" + spec.first_name()};
  for (const std::string& value : values) {
    const bool is_path = at_restart == kept_as_path && !value.empty();
    words.push_back(is_path                                       ? std::filesystem::absolute(value).string()
                    : at_restart == AtRestart::kept_as_directives ? make_output_directives_absolute(value)
                                                                  : value);
  }
  return words;
}

std::vector<MpiexecFlag> all_mpiexec_flags() {
  std::vector<MpiexecFlag> all;
  for (const auto& [title, flags] : flag_groups()) {
    all.insert(all.end(), flags.begin(), flags.end());
  }
  return all;
}

std::vector<FlagGroup> list_flags() {
  std::vector<FlagGroup> groups;
  for (const auto& [title, flags] : flag_groups()) {
    groups.push_back({title});
    for (const MpiexecFlag& flag : flags) {
      if (!flag.spec.meaning.empty()) {
        groups.back().flags.push_back(flag.spec);
      }
    }
  }
  return groups;
}

void set_time_limit(std::string_view what, std::string_view text, Options& options) {
  const os::Nanoseconds limit = text == "-1" ? 0 : parse_duration(what, text);
  options.limits.time = limit > 0 ? std::optional(limit) : std::nullopt;
}

}  // namespace ductile::launcher
