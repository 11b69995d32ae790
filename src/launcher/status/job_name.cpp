#include "launcher/status/job_name.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "launcher/command_error.hpp"
#include "launcher/status/status_client.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes max_name = 80;
/// Leaves room for a number.
constexpr Bytes max_made_name = 64;

std::string socket_name(const std::string& job) {
  return fmt::format("ductile/{}/job/{}", ::geteuid(), job);
}

bool is_control(char letter) {
  return std::iscntrl(static_cast<unsigned char>(letter)) != 0;
}

os::Descriptor listen_as(const std::string& job) {
  return os::listen_locally(socket_name(job), os::SocketKind::packets);
}

}  // namespace

std::string name_from(const std::string& program) {
  std::string name = program.substr(program.rfind('/') + 1, max_made_name);
  std::replace_if(name.begin(), name.end(), is_control, '_');
  return name.starts_with('-') ? '_' + name : name;
}

void check_job_name(const std::string& name) {
  if (name.empty() || name.size() > max_name || name.starts_with('-') ||
      name.find('/') != std::string::npos || std::any_of(name.begin(), name.end(), is_control)) {
    fail_usage(
        "'{}' is not a job name: it needs 1 to {} bytes, no slash or control character, and no dash in front",
        name, max_name);
  }
}

ClaimedName claim_job_name(const std::string& wanted, const std::string& program) {
  const std::string stem = wanted.empty() ? name_from(program) : wanted;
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
