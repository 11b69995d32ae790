#include "launcher/commands/mpiexec.hpp"

#include "base/version.hpp"
#include "control/protocol/adoption.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/job.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/options/mpiexec_flags.hpp"
#include "launcher/process/own_process.hpp"
#include "os/file_size_signal.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

std::string mpiexec_help() {
  std::string text =
      fmt::format("Usage: {}\nRuns an MPI job. Every flag takes one dash or two.\n", mpiexec_usage);
  for (const FlagGroup& group : list_flags()) {
    text += fmt::format("\n{}:\n{}", group.title, help_for_flags(group.flags, 2));
  }
  return text + "\n`ductile settings` lists all spellings, and the environment variables.\n";
}

}  // namespace

int run_mpiexec(const Words& arguments) {
  os::survive_file_size_signal();
  try {
    const Options options = parse_command_line(arguments);
    if (options.request == Options::Request::run) {
      if (options.adoption) {
        leave_parent(control::adoption::number_claim);
      }
      return run_job(find_origin(options));
    }
    if (options.request == Options::Request::help) {
      fmt::print("{}", mpiexec_help());
    } else {
      fmt::print("mpiexec (Ductile) {}\n", version());
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "mpiexec: {}\n", os::describe(error));
    return exit_status_for(error);
  }
}

}  // namespace ductile::launcher
