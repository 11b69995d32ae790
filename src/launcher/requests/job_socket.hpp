#pragma once

// The socket on which a job takes requests from the `ductile` command. It is named after the job, so a job's
// name is unique among one user's jobs on a host, and is free again the moment that the launcher ends.

#include <unistd.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "launcher/options/job_name.hpp"
#include "launcher/process/process_table.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {

/// How long the `ductile` command waits for a launcher that should answer at once.
inline constexpr os::Nanoseconds launcher_answer_time = 3 * os::second;

inline std::string job_socket_name(const std::string& job) {
  return fmt::format("ductile/{}/job/{}", ::geteuid(), job);
}

struct ClaimedName {
  std::string name;
  os::Descriptor listener;
};

/// A child that a killed launcher was just starting holds its descriptors for a moment more.
inline os::Descriptor listen_after_killed_launcher(const std::string& socket_name) {
  for (const os::Nanoseconds deadline = os::now() + launcher_answer_time;; ::usleep(1000)) {
    os::Descriptor listener = os::listen_locally(socket_name, os::SocketKind::packets);
    if (listener || os::now() > deadline) {
      return listener;
    }
    const auto holder = os::connect_locally_by(os::now(), socket_name, os::SocketKind::packets);
    // A pid of 0 is in another pid namespace.
    if (!holder || (*holder && (os::peer_pid(*holder) == 0 || is_running(os::peer_pid(*holder))))) {
      return {};
    }
  }
}

/// Listens under the name `wanted`, or if that is empty, under a free name made from the program's.
inline ClaimedName claim_job_name(const std::string& wanted, const std::string& program) {
  const std::string stem = wanted.empty() ? default_job_name(program) : wanted;
  ClaimedName claim{stem, listen_after_killed_launcher(job_socket_name(stem))};
  if (!claim.listener && !wanted.empty()) {
    fail(ErrorClass::other, "a job named '{}' is already running; give --job another name", wanted);
  }
  for (int suffix = 2; !claim.listener; ++suffix) {
    claim.name = fmt::format("{}-{}", stem, suffix);
    claim.listener = os::listen_locally(job_socket_name(claim.name), os::SocketKind::packets);
  }
  return claim;
}

/// Empty if no such job runs. Fails if the job does not accept the connection in time.
inline os::Descriptor connect_to_job(const std::string& name) {
  std::optional<os::Descriptor> socket = os::connect_locally_by(
      os::now() + launcher_answer_time, job_socket_name(name), os::SocketKind::packets);
  if (!socket) {
    fail(ErrorClass::other, "the job '{}' does not answer; its mpiexec may be stopped", name);
  }
  return std::move(*socket);
}

/// In alphabetical order.
inline std::vector<std::string> list_job_names() {
  return os::list_local_names(job_socket_name(""), os::SocketKind::packets);
}

}  // namespace ductile::launcher
