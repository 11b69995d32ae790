#pragma once

#include <algorithm>
#include <string_view>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

inline void comm_rank(const Comm& comm, int& rank) {
  rank = comm.rank();
}

inline void comm_size(const Comm& comm, int& size) {
  size = comm.size();
}

inline void comm_test_inter(const Comm& comm, bool& flag) {
  flag = comm.is_inter();
}

inline void comm_remote_size(const Comm& comm, int& size) {
  require_inter(comm, "comm");
  size = comm.peers().size();
}

inline void comm_group(const Comm& comm, HandleOf<Group>& group) {
  group = publish_group(comm.team().local, comm.provenance());
}

inline void comm_remote_group(const Comm& comm, HandleOf<Group>& group) {
  require_inter(comm, "comm");
  group = publish_group(comm.team().remote, comm.provenance());
}

inline void comm_compare(const Comm& comm1, const Comm& comm2, int& result) {
  if (&comm1 == &comm2) {
    result = constant::ident;
  } else if (comm1.context() == comm2.context()) {
    result = constant::aliased;
  } else if (comm1.is_inter() != comm2.is_inter()) {
    result = constant::unequal;
  } else {
    static_assert(constant::congruent < constant::similar && constant::similar < constant::unequal);
    static_assert(constant::ident < constant::congruent);
    result = std::max({constant::congruent, compare_members(*comm1.team().local, *comm2.team().local),
                       compare_members(comm1.peers(), comm2.peers())});
  }
}

inline void comm_get_info(Comm& comm, HandleOf<Info>& info_used) {
  Info::Entries entries = comm.hints().entries();
  if (const auto& pset_version = comm.pset_version()) {
    entries.emplace_back("mpi_alias", pset_version->alias);
    if (pset_version->version != 0) {
      entries.emplace_back("mpi_version", std::to_string(pset_version->version));
    }
  }
  info_used = publish(make_ref<Info>(entries));
}

inline void comm_set_info(Comm& comm, const Info* info) {
  comm.hints().update(info);
}

}  // namespace ductile::mpi
