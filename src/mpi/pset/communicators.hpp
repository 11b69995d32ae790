#pragma once

#include <string_view>

#include "mpi/comm/bootstrap.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/comm/remote_group.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/job/process.hpp"
#include "mpi/object/kind.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {

inline void comm_create_from_pset(Session& session, std::string_view pset, std::string_view stringtag,
                                  const Info* info, Errhandler& errhandler, HandleOf<Comm>& newcomm) {
  errhandler.require_serves(Kind::comm);
  require_valid_stringtag(stringtag);
  const control::Reply reply =
      inquire({.question = control::JoinRound{job_wide_name(pset), std::string(stringtag)},
               .nanoseconds = timeout_of(info)});
  const auto* admitted = std::get_if<control::Admitted>(&reply);
  if (admitted == nullptr) {
    return;
  }
  runtime::Process& process = this_process();
  const control::Description& set = admitted->set;
  const Members members = messaging::Roster::of(set.members);
  prepare_to_reach(*members);
  const auto comm =
      make_ref<Comm>(process_provenance(&session), context_of_round(job_of(process.id()), admitted->round),
                     members, nullptr, Ref(&errhandler));
  comm->set_pset_version(
      PsetVersion{set.alias, set.version, admitted->round,
                  pset == set.chain ? &process.outdated_rounds().of(admitted->series) : nullptr});
  comm->hints().update(info);
  newcomm = publish(comm);
}

inline void comm_pset_changed(Comm& comm, bool& flag) {
  if (!comm.pset_version()) {
    fail(ErrorClass::comm, "comm is {}, which does not come from MPIX_Comm_create_from_pset", describe(comm));
  }
  // The controller tells every member, and they hear it at different times.
  std::uint8_t is_outdated = comm.pset_version()->is_outdated() ? 1 : 0;
  comm.collectives().allreduce(bytes_of_value(is_outdated), datatype::ElementType::uint8,
                               datatype::ReduceOp::max);
  flag = is_outdated != 0;
}

}  // namespace ductile::mpi
