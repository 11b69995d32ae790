#include <algorithm>

#include "base/version.hpp"
#include "launcher/agent/host_recorder.hpp"
#include "launcher/cluster/remote_agent.hpp"
#include "launcher/commands/subcommand_table.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/files.hpp"
#include "launcher/direct/job_of_tasks.hpp"
#include "launcher/direct/stand_in.hpp"
#include "launcher/network/host_networks.hpp"
#include "launcher/options/spelling.hpp"
#include "launcher/requests/job_socket.hpp"
#include "launcher/requests/slurm_jobs.hpp"
#include "os/file_size_signal.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

std::string ductile_help() {
  std::string text = "Usage: ductile COMMAND [ARGUMENT]...\nRuns and inspects MPI jobs.\n\n";
  for (const Subcommand& command : list_subcommands()) {
    text += command.help();
  }
  return text + "  --help, --version\n";
}

const Subcommand& find_subcommand(const std::string& name) {
  Words names;
  for (const Subcommand& command : list_subcommands()) {
    if (command.name == name) {
      return command;
    }
    names.emplace_back(command.name);
  }
  if (const std::optional<std::string> meant = guess_meant_word(name, names)) {
    fail_usage("unknown command '{}'; did you mean {}?", name, *meant);
  }
  fail_usage("unknown command '{}'; see ductile --help", name);
}

/// If the job is not on this host but in one of the user's Slurm jobs, runs the command there and does not
/// return.
void go_to_allocated_job(const Subcommand& command, Arguments arguments) {
  std::string& name = arguments.operands.front();
  const std::optional<AllocatedJob> job =
      std::ranges::count(list_job_names(), name) == 0 ? find_allocated_job(name) : std::nullopt;
  if (!job) {
    return;
  }
  name = job->summary.name;
  Words words{std::string(command.name)};
  words.insert(words.end(), arguments.operands.begin(), arguments.operands.end());
  for (const auto& [flag, values] : arguments.flags) {
    for (const std::string& value : values) {
      words.push_back(with_dashes(flag) + (value.empty() ? "" : '=' + value));
    }
  }
  run_beside(*job, words);
}

int run_command(const std::string& name, const Words& words) {
  // After `run` or `task`, a --help or --version may belong to the user's program.
  const auto is_given = [&](std::string_view flag) {
    const auto own_end = name == "run"                      ? words.begin()
                         : name == "task" && !words.empty() ? words.begin() + 1
                                                            : words.end();
    return name == flag || std::count(words.begin(), own_end, flag) > 0;
  };
  if (name == "adopt-task" && !words.empty()) {
    return adopt_task(words);
  }
  if (name == "run-tasks" && words.size() == 1) {
    return run_job_of_tasks(std::atoi(words.front().c_str()));
  }
  if (name == "agent" && words.empty()) {
    return run_remote_agent();
  }
  if (name == "survey" && words.empty()) {
    return run_network_survey();
  }
  if (name == "allocated" && words.empty()) {
    return print_jobs_of_own_allocation();
  }
  if (name == "help" || name == "--help" || name == "-h") {
    print(ductile_help());
  } else if (name != "--version" && (is_given("--help") || is_given("-h"))) {
    const Subcommand& command = find_subcommand(name);
    print(fmt::format("Usage: {}\n\n{}", command.usage(), command.help()));
  } else if (is_given("--version")) {
    print(fmt::format("ductile (Ductile) {}\n", version()));
  } else {
    const Subcommand& command = find_subcommand(name);
    const Arguments arguments = command.parse(words);
    if (command.operands.starts_with("JOB")) {
      go_to_allocated_job(command, arguments);
    }
    return command.run(arguments);
  }
  return 0;
}

}  // namespace
}  // namespace ductile::launcher

int main(int argc, char** argv) {
  using namespace ductile::launcher;
  if (argv[0] == recorder_program) {
    return run_recorder();
  }
  ductile::os::survive_file_size_signal();
  try {
    if (argc < 2) {
      fail_usage("no command; see ductile --help");
    }
    return run_command(argv[1], {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "ductile: {}\n", ductile::os::describe(error));
    return exit_status_for(error);
  }
}
