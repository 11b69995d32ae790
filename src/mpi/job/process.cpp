#include "mpi/job/process.hpp"

#include <atomic>

#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

std::atomic<runtime::Process*> joined_process{nullptr};

}  // namespace

void set_this_process(runtime::Process& process) {
  joined_process = &process;
}

bool has_joined_job() {
  return joined_process != nullptr;
}

runtime::Process& this_process() {
  runtime::Process* process = joined_process;
  if (process == nullptr) {
    fail(ErrorClass::other, "MPI has not been initialised; call MPI_Init or MPI_Session_init first");
  }
  return *process;
}

Ref<const messaging::Roster> world_roster() {
  return messaging::Roster::of(this_process().region().world().members);
}

Ref<const messaging::Roster> self_roster() {
  return make_ref<messaging::Roster>(this_process().id(), 1);
}

void abort_job(int status, const std::string& reason) {
  if (has_joined_job()) {
    this_process().abort(status, reason);
  }
  runtime::abort_alone(status, reason);
}

}  // namespace ductile::mpi
