#pragma once

#include <string_view>

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

void comm_group(const Comm& comm, HandleOf<Group>& group);
void comm_remote_group(const Comm& comm, HandleOf<Group>& group);
void comm_compare(const Comm& comm1, const Comm& comm2, int& result);

void comm_get_info(Comm& comm, HandleOf<Info>& info_used);
void comm_set_info(Comm& comm, const Info* info);

}  // namespace ductile::mpi
