#pragma once

#include "launcher/common/text.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

inline bool is_started_by_srun(const HostEntry& host, const NetworkOptions& options) {
  return !host.slurm_job.empty() && !options.prefers_ssh;
}

/// The command that runs `program agent` on a host that srun does not reach.
inline Words ssh_command(const HostEntry& host, const NetworkOptions& options, const std::string& program) {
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
  return words;
}

}  // namespace ductile::launcher
