#include "mpi/comm/party.hpp"

#include <algorithm>

namespace ductile::mpi {
namespace {

std::uint32_t members_in(ProcessId process, const Members& side) {
  return side ? static_cast<std::uint32_t>(std::ranges::count(side->addresses(), process, &Address::process))
              : 0;
}

}  // namespace

ProcessSet processes_in_job(const Comm& comm) {
  ProcessSet processes = comm.processes();
  if (!processes.without(ProcessSet::whole_job(job_of(comm.local_member().address().process))).empty()) {
    fail(ErrorClass::unsupported_operation, "comm is {}, which holds processes of another job",
         describe(comm));
  }
  return processes;
}

control::Party next_party(Comm& comm) {
  const collective::Team& team = comm.team();
  control::Party party{number(comm.context()), comm.next_inquiry_number(), processes_in_job(comm)};
  if (std::cmp_less(party.processes.size(), team.size() + (team.remote ? team.remote->size() : 0))) {
    const ProcessId own = comm.local_member().address().process;
    party.own_members = members_in(own, team.local) + members_in(own, team.remote);
  }
  return party;
}

}  // namespace ductile::mpi
