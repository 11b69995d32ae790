#include "abi/profiled_call.hpp"

#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"
#include "mpi/job/process.hpp"
#include "mpi/window/fast_path.hpp"
#include "runtime/process.hpp"

namespace ductile::abi {
namespace {

/// A collective ignores some arguments at some ranks, which may then be anything.
Bytes size_of_message(MPI_Count count, MPI_Datatype datatype) {
  const mpi::Datatype* type = mpi::try_resolve(to_core<mpi::Datatype>(datatype));
  return type != nullptr && count > 0 ? static_cast<Bytes>(count) * type->layout().size() : 0;
}

/// Nothing for MPI_PROC_NULL.
std::optional<runtime::Profile::Message> describe_message(const mpi::Comm* comm, int rank, MPI_Count count,
                                                          MPI_Datatype datatype) {
  if (comm == nullptr || rank < 0 || rank >= comm->peers().size()) {
    return std::nullopt;
  }
  const ProcessId peer = comm->peers()[rank].process;
  const bool is_of_job = job_of(peer) == job_of(mpi::this_process().id());
  return {{size_of_message(count, datatype), is_of_job ? std::optional(ordinal_of(peer)) : std::nullopt}};
}

}  // namespace

ProfiledCall::ProfiledCall(QMPI_Functions_enum function)
    : profile_(runtime::the_profile.load(std::memory_order_acquire)),
      function_(function),
      began_(profile_ != nullptr ? profile_->begin_call(function) : 0) {}

bool ProfiledCall::end(int code) const {
  if (profile_ != nullptr) {
    profile_->end_call(function_, began_);
  }
  return profile_ != nullptr && code == MPI_SUCCESS;
}

void ProfiledCall::note_size(MPI_Count count, MPI_Datatype datatype) const {
  profile_->count_message(function_, {size_of_message(count, datatype)});
}

void ProfiledCall::note_send(MPI_Comm comm, int dest, MPI_Count count, MPI_Datatype datatype) const {
  if (const auto message =
          describe_message(mpi::try_resolve(to_core<mpi::Comm>(comm)), dest, count, datatype)) {
    profile_->count_message(function_, *message);
  }
}

void ProfiledCall::note_put(MPI_Win win, int target, MPI_Count count, MPI_Datatype datatype) const {
  const mpi::Win* window = mpi::try_resolve(to_core<mpi::Win>(win));
  if (const auto message =
          describe_message(window != nullptr ? &window->comm() : nullptr, target, count, datatype)) {
    profile_->count_message(function_, *message);
  }
}

void ProfiledCall::note_alltoall(MPI_Comm comm, FunctionRef<MPI_Count(int)> count_for,
                                 MPI_Datatype datatype) const {
  const mpi::Comm* group = mpi::try_resolve(to_core<mpi::Comm>(comm));
  for (int rank = 0; group != nullptr && rank < group->peers().size(); ++rank) {
    if (count_for(rank) > 0) {
      note_send(comm, rank, count_for(rank), datatype);
    }
  }
}

void ProfiledCall::note_persistent_send(MPI_Request request, MPI_Comm comm, int dest, MPI_Count count,
                                        MPI_Datatype datatype) const {
  if (const auto message =
          describe_message(mpi::try_resolve(to_core<mpi::Comm>(comm)), dest, count, datatype)) {
    profile_->remember_request(bits_of(request), *message);
  }
}

void ProfiledCall::note_starts(int count, const MPI_Request* requests) const {
  for (MPI_Request request : std::span(requests, count)) {
    profile_->count_start(function_, bits_of(request));
  }
}

void ProfiledCall::note_free(const MPI_Request* request) const {
  if (profile_ != nullptr && request != nullptr) {
    profile_->forget_request(bits_of(*request));
  }
}

void ProfiledCall::note_finalize() const {
  if (profile_ != nullptr && mpi::has_joined_job()) {
    mpi::this_process().tell(profile_->describe());
  }
}

}  // namespace ductile::abi
