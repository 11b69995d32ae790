#pragma once

#include "launcher/options/options.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/slurm/job_step.hpp"

namespace ductile::launcher {

struct StartCommand {
  Words words;
  Environment environment;
  bool is_srun = false;
};

/// This quoting means the same in Bourne shells and C shells.
inline std::string quote_for_shell(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + "'";
}

/// What runs `program agent` on a host: srun for a node of an allocation, and else ssh.
inline StartCommand command_to_start_agent(const HostEntry& host, const NetworkOptions& options,
                                           const std::string& program) {
  if (!host.slurm_job.empty() && !options.prefers_ssh) {
    Words words = srun_command(host, {program, "agent"});
    words.front() = options.starter.empty() ? words.front() : options.starter;
    return {std::move(words), environment_for_slurm(), true};
  }
  Words words{options.starter};
  if (options.starter.empty()) {
    // Nobody is there to type a password.
    words = {"ssh", "-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"};
  }
  if (!host.user.empty()) {
    words.insert(words.end(), {"-l", host.user});
  }
  if (!host.port.empty()) {
    words.insert(words.end(), {"-p", host.port});
  }
  words.insert(words.end(), {host.name, "exec " + quote_for_shell(program) + " agent"});
  return {std::move(words), own_environment()};
}

}  // namespace ductile::launcher
