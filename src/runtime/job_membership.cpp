#include "runtime/job_membership.hpp"

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "os/resources.hpp"
#include "os/shared_memory.hpp"
#include "runtime/direct_launch.hpp"

namespace ductile::runtime {
namespace {

/// A user who has asked for checkpoints must not believe that they are taken.
void warn_of_unused_variables() {
  for (const Variable& variable : variables::for_flags) {
    if (variable.value() != nullptr) {
      std::fprintf(
          stderr,
          "ductile: warning: %s has no effect on a program that runs alone; start it with mpiexec, or "
          "with srun --mpi=pmi2\n",
          variable.name);
      return;
    }
  }
}

JobMembership run_alone() {
  control::NumberClaim claim = control::claim_job_number();
  const ProcessId process = first_process_of(claim.number);
  const auto processors = static_cast<std::uint32_t>(os::allowed_processors().size());
  HostMap hosts;
  hosts.append(home_host);
  return {.process = process,
          .welcome = {.world = {{}, ProcessSet::only(process)},
                      .universe_size = processors,
                      .placed = {hosts, hosts}},
          .arena = os::create_memory_file("ductile"),
          .claim = std::move(claim)};
}

control::Hello identify() {
  const char* identity = std::getenv(control::identity_variable);
  std::uint32_t process = 0;
  std::uint32_t epoch = 0;
  if (identity == nullptr || std::sscanf(identity, "%u.%u", &process, &epoch) != 2) {
    fail(ErrorClass::other, "{} is set, but {} is missing or malformed; a wrapper script must pass both on",
         agent_variable, control::identity_variable);
  }
  return {.process = ProcessId{process}, .started_in = Epoch{epoch}};
}

}  // namespace

JobMembership join_job() {
  if (std::getenv(agent_variable) == nullptr) {
    join_other_tasks();
  }
  const char* agent = std::getenv(agent_variable);
  if (agent == nullptr) {
    warn_of_unused_variables();
    return run_alone();
  }
  const control::Hello hello = identify();
  AgentLink link(agent);
  link.send(hello);
  auto answer = link.receive();
  if (!answer) {
    fail(ErrorClass::other, "mpiexec ended while this process was starting");
  }
  if (const auto* welcome = std::get_if<control::Welcome>(&answer->message)) {
    return {std::move(link), hello.process, *welcome, std::move(answer->enclosed)};
  }
  if (const auto* refusal = std::get_if<control::Refused>(&answer->message)) {
    fail(ErrorClass::other, "mpiexec refused this process: {}", refusal->reason);
  }
  if (!std::holds_alternative<control::RunAlone>(answer->message)) {
    fail(ErrorClass::intern, "mpiexec has sent this process another message before its welcome");
  }
  return run_alone();
}

}  // namespace ductile::runtime
