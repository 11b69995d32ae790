#pragma once

// The calls of ULFM that wait for nobody.

#include <limits>

#include "mpi/comm/party.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {

inline void comm_revoke(Comm& comm) {
  this_process().revoke(comm.context(), processes_in_job(comm));
}

inline void comm_is_revoked(Comm& comm, bool& flag) {
  flag = comm.failure_state().is_revoked();
}

inline void comm_get_failed(Comm& comm, HandleOf<Group>& failed) {
  failed = publish_group(make_ref<messaging::Roster>(comm.failure_state().failed()), comm.provenance());
}

inline void comm_ack_failed(Comm& comm, int num_to_ack, int& num_acked) {
  num_acked = static_cast<int>(comm.failure_state().acknowledge(num_to_ack).size());
}

inline void comm_failure_ack(Comm& comm) {
  comm.failure_state().acknowledge(std::numeric_limits<std::size_t>::max());
}

inline void comm_failure_get_acked(Comm& comm, HandleOf<Group>& acknowledged) {
  acknowledged =
      publish_group(make_ref<messaging::Roster>(comm.failure_state().acknowledged()), comm.provenance());
}

}  // namespace ductile::mpi
