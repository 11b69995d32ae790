// This process as a part of its job, which it joins when MPI is first initialised. Any thread may call these.
#pragma once

#include <string>

#include "messaging/roster.hpp"

namespace ductile::runtime {
class Process;
}

namespace ductile::mpi {

/// It is called once. The process lasts from then on, since a session may be opened at any time.
void set_this_process(runtime::Process& process);
bool has_joined_job();

/// These fail until the process has joined.
runtime::Process& this_process();
Ref<const messaging::Roster> world_roster();
Ref<const messaging::Roster> self_roster();

/// Ends the job, or only this process if it has not joined.
[[noreturn]] void abort_job(int status, const std::string& reason);

}  // namespace ductile::mpi
