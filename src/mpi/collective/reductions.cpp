#include "mpi/collective/reductions.hpp"

#include <vector>

#include "mpi/collective/arguments.hpp"
#include "mpi/collective/bound_op.hpp"
#include "mpi/collective/run_collective.hpp"

namespace ductile::mpi {
namespace {

constexpr BufferNames input_names{"sendbuf"};
constexpr BufferNames output_names{"recvbuf"};

/// Checks the buffers of a rank that has both, and returns the one that holds its input.
inline const void* checked_input(const void* sendbuf, void* recvbuf, Count input_count, Count output_count,
                                 const Datatype& type, const Comm& comm) {
  if (works_in_place(comm, sendbuf)) {
    checked_buffer(recvbuf, input_count, type, output_names);
    return recvbuf;
  }
  const Buffer input = checked_buffer(sendbuf, input_count, type, input_names);
  require_apart(input, checked_buffer(recvbuf, output_count, type, output_names));
  return sendbuf;
}

void reduce_and_scatter(const void* sendbuf, void* recvbuf, const std::vector<Count>& counts,
                        Datatype& datatype, const Op& op, Comm& comm, const Form& form) {
  Count total = 0;
  for (const Count count : counts) {
    if (__builtin_add_overflow(total, count, &total)) {
      fail(ErrorClass::count, "the counts to receive overflow when {} is added to them", count);
    }
  }
  const void* input = checked_input(sendbuf, recvbuf, total, counts[comm.rank()], datatype, comm);
  const BoundOp bound(op, datatype);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_reduce_scatter(schedule, team, {input, recvbuf, bound.reduction()}, counts);
  });
}

}  // namespace

void reduce(const void* sendbuf, void* recvbuf, Count count, HandleOf<Datatype> datatype, HandleOf<Op> op,
            Rank root, Comm& comm, const Form& form) {
  const RootedRole role(comm, root);
  if (!role.is_root && !role.is_member) {
    return run_collective(comm, form, [](Schedule& /*schedule*/, const Team& /*team*/) {});
  }
  Datatype& type = resolve(datatype, "datatype");
  const void* input = sendbuf;
  if (!role.is_root) {
    checked_buffer(sendbuf, count, type, input_names);
  } else if (role.is_member) {
    input = checked_input(sendbuf, recvbuf, count, count, type, comm);
  } else {
    checked_buffer(recvbuf, count, type, output_names);
  }
  const BoundOp bound(resolve(op, "op"), type);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_reduce(schedule, team, {input, recvbuf, bound.reduction()}, count, role.root);
  });
}

void allreduce(const void* sendbuf, void* recvbuf, Count count, Datatype& datatype, const Op& op, Comm& comm,
               const Form& form) {
  const void* input = checked_input(sendbuf, recvbuf, count, count, datatype, comm);
  const BoundOp bound(op, datatype);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_allreduce(schedule, team, {input, recvbuf, bound.reduction()}, count);
  });
}

void reduce_scatter(const void* sendbuf, void* recvbuf, Integers recvcounts, Datatype& datatype, const Op& op,
                    Comm& comm, const Form& form) {
  if (recvcounts.is_null()) {
    fail_null("recvcounts");
  }
  std::vector<Count> counts(comm.size());
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    counts[rank] = checked_count(recvcounts, rank, "recvcounts");
  }
  reduce_and_scatter(sendbuf, recvbuf, counts, datatype, op, comm, form);
}

void reduce_scatter_block(const void* sendbuf, void* recvbuf, Count recvcount, Datatype& datatype,
                          const Op& op, Comm& comm, const Form& form) {
  reduce_and_scatter(sendbuf, recvbuf, std::vector<Count>(comm.size(), recvcount), datatype, op, comm, form);
}

void scan(const void* sendbuf, void* recvbuf, Count count, Datatype& datatype, const Op& op, Comm& comm,
          const Form& form) {
  require_intra(comm, "comm");
  const void* input = checked_input(sendbuf, recvbuf, count, count, datatype, comm);
  const BoundOp bound(op, datatype);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_scan(schedule, team, {input, recvbuf, bound.reduction()}, count);
  });
}

void exscan(const void* sendbuf, void* recvbuf, Count count, Datatype& datatype, const Op& op, Comm& comm,
            const Form& form) {
  require_intra(comm, "comm");
  // Rank 0 gets no result and needs no buffer for one. A buffer that aliases the input is refused there as it
  // is elsewhere.
  const bool has_output = comm.rank() != 0 || recvbuf == sendbuf;
  const void* input = checked_input(sendbuf, recvbuf, count, has_output ? count : 0, datatype, comm);
  const BoundOp bound(op, datatype);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_exscan(schedule, team, {input, recvbuf, bound.reduction()}, count);
  });
}

void reduce_local(const void* inbuf, void* inoutbuf, Count count, Datatype& datatype, const Op& op) {
  const Buffer in = checked_buffer(inbuf, count, datatype, {"inbuf"});
  require_apart(in, checked_buffer(inoutbuf, count, datatype, {"inoutbuf"}), "inbuf", "inoutbuf");
  BoundOp(op, datatype).reduction().apply(inbuf, inoutbuf, count);
}

}  // namespace ductile::mpi
