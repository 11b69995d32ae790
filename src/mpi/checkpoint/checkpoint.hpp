#pragma once

#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {

inline void checkpoint(bool& restarted) {
  runtime::Process& process = this_process();
  runtime::ControllerQuery inquiry(process, process.endpoints().main(), {.question = control::SaveJob{}});
  restarted = inquiry.wait().reply<control::JobSaved>().is_restart;
}

}  // namespace ductile::mpi
