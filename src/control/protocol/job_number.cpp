#include "control/protocol/job_number.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/mix.hpp"
#include "os/clock.hpp"
#include "os/local_socket.hpp"

namespace ductile::control {
namespace {

std::string socket_prefix() {
  return fmt::format("ductile/{}/number/", ::geteuid());
}

std::string socket_of(JobNumber job) {
  return socket_prefix() + std::to_string(number(job));
}

}  // namespace

NumberClaim claim_job_number() {
  const auto start = static_cast<std::uint32_t>(mix(os::now()));
  NumberClaim claim;
  for (std::uint32_t step = 0; step < job_numbers && !claim.socket; ++step) {
    claim = claim_job_number(JobNumber{(start + step) % job_numbers});
  }
  return claim;
}

NumberClaim claim_job_number(JobNumber wanted) {
  return {wanted, os::claim_local_name(socket_of(wanted), os::SocketKind::packets)};
}

os::Descriptor connect_to_job_number(JobNumber job) {
  return os::connect_locally_by(os::now() + os::second, socket_of(job), os::SocketKind::packets)
      .value_or(os::Descriptor());
}

std::vector<JobNumber> list_job_numbers() {
  std::vector<JobNumber> jobs;
  for (const std::string& name : os::list_local_names(socket_prefix(), os::SocketKind::packets)) {
    jobs.push_back(JobNumber{static_cast<std::uint32_t>(std::atoi(name.c_str()))});
  }
  return jobs;
}

}  // namespace ductile::control
