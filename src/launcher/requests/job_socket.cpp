#include "launcher/requests/job_socket.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "launcher/options/job_name.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {
namespace {

std::string socket_name(const std::string& job) {
  return fmt::format("ductile/{}/job/{}", ::geteuid(), job);
}

os::Descriptor listen_as(const std::string& job) {
  return os::listen_locally(socket_name(job), os::SocketKind::packets);
}

}  // namespace

ClaimedName claim_job_name(const std::string& wanted, const std::string& program) {
  const std::string stem = wanted.empty() ? default_job_name(program) : wanted;
  ClaimedName claim{stem, listen_as(stem)};
  if (!claim.listener && !wanted.empty()) {
    fail(ErrorClass::other, "a job named '{}' is already running; give --job another name", wanted);
  }
  for (int suffix = 2; !claim.listener; ++suffix) {
    claim.name = fmt::format("{}-{}", stem, suffix);
    claim.listener = listen_as(claim.name);
  }
  return claim;
}

os::Descriptor connect_to_job(const std::string& name) {
  std::optional<os::Descriptor> socket =
      os::connect_locally_by(os::now() + launcher_answer_time, socket_name(name), os::SocketKind::packets);
  if (!socket) {
    fail(ErrorClass::other, "the job '{}' does not answer; its mpiexec may be stopped", name);
  }
  return std::move(*socket);
}

std::vector<std::string> list_job_names() {
  return os::list_local_names(socket_name(""), os::SocketKind::packets);
}

}  // namespace ductile::launcher
