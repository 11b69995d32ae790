#pragma once

#include "base/function_ref.hpp"
#include "collective/collectives.hpp"
#include "mpi/binding/form.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

using collective::Schedule;
using collective::Team;

using PlanFunction = FunctionRef<void(Schedule&, const Team&)>;

void submit_collective(Comm& comm, const Form& form, PlanFunction plan);

/// Runs a collective, or makes a request for it. All arguments are checked before this: a call that is
/// refused takes no tag, so the program can make it again.
template <class PlanCollective>
void run_collective(Comm& comm, const Form& form, const PlanCollective& plan) {
  if (form.is_blocking()) {
    comm.survey_hardware_if_due();
    Schedule schedule(comm.team(), comm.sequence().next(), &comm.scratch());
    schedule.allow_early_sends();
    plan(schedule, comm.team());
    schedule.run();
  } else {
    submit_collective(comm, form, plan);
  }
}

}  // namespace ductile::mpi
