#pragma once

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

inline void comm_aliased(const Comm& comm1, const Comm& comm2, bool& flag) {
  flag = are_aliased(comm1.provenance(), comm2.provenance());
}

inline void group_aliased(const Group& group1, const Group& group2, bool& flag) {
  flag = are_aliased(group1.provenance(), group2.provenance());
}

}  // namespace ductile::mpi
