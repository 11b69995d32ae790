#include "mpi/collective/movements.hpp"

#include "mpi/collective/arguments.hpp"
#include "mpi/collective/run_collective.hpp"

namespace ductile::mpi {
namespace {

using collective::Sizes;

/// The arguments that describe a rank's own block.
struct OwnBlock {
  const void* address;
  Count count;
  HandleOf<Datatype> type;
  const BufferNames& names;

  /// For a rank that also has all the blocks. In place, its own is among them.
  Buffer beside(const RankBlocks& all, const Comm& comm) const {
    if (works_in_place(comm, address)) {
      return all[comm.rank()];
    }
    const Buffer mine = checked_block(address, count, type, names);
    if (!comm.is_inter()) {
      require_apart(mine, all[comm.rank()]);
    }
    return mine;
  }

  Buffer in_role(const RootedRole& role, const RankBlocks& all, const Comm& comm) const {
    if (!role.is_member) {
      return {};
    }
    return role.is_root ? beside(all, comm) : checked_block(address, count, type, names);
  }
};

/// Only the root has all the blocks.
Count blocks_in_role(const RootedRole& role, const Comm& comm) {
  return role.is_root ? comm.peers().size() : 0;
}

void gather_blocks(const OwnBlock& own, const RankBlocks& all, Sizes sizes, const RootedRole& role,
                   Comm& comm, const Form& form) {
  const Buffer mine = own.in_role(role, all, comm);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_gather(schedule, team, mine, all, sizes, role.root);
  });
}

void scatter_blocks(const RankBlocks& all, const OwnBlock& own, Sizes sizes, const RootedRole& role,
                    Comm& comm, const Form& form) {
  const Buffer mine = own.in_role(role, all, comm);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_scatter(schedule, team, all, mine, sizes, role.root);
  });
}

void allgather_blocks(const OwnBlock& own, const RankBlocks& all, Comm& comm, const Form& form) {
  const Buffer mine = own.beside(all, comm);
  run_collective(comm, form,
                 [&](Schedule& schedule, const Team& team) { plan_allgather(schedule, team, mine, all); });
}

/// Programs written for MPICH leave their own block where it is, in one array that they send from and receive
/// into. That is refused only where the same counts show that MPI_IN_PLACE was meant.
void exchange_blocks(const RankBlocks& outgoing, const RankBlocks& incoming, bool has_same_counts, Comm& comm,
                     const Form& form) {
  if (!comm.is_inter() && has_same_counts) {
    require_apart(outgoing[comm.rank()], incoming[comm.rank()]);
  }
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_alltoall(schedule, team, outgoing, incoming);
  });
}

void exchange_in_place(const RankBlocks& blocks, Comm& comm, const Form& form) {
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_alltoall_in_place(schedule, team, blocks);
  });
}

}  // namespace

void barrier(Comm& comm, const Form& form) {
  run_collective(comm, form, [](Schedule& schedule, const Team& team) { plan_barrier(schedule, team); });
}

void bcast(void* buffer, Count count, HandleOf<Datatype> datatype, Rank root, Comm& comm, const Form& form) {
  const RootedRole role(comm, root);
  const Buffer data =
      role.is_root || role.is_member ? checked_block(buffer, count, datatype, {"buffer"}) : Buffer();
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_broadcast(schedule, team, data, role.root);
  });
}

void gather(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf, Count recvcount,
            HandleOf<Datatype> recvtype, Rank root, Comm& comm, const Form& form) {
  const RootedRole role(comm, root);
  const RankBlocks all =
      checked_blocks(recvbuf, recvcount, recvtype, blocks_in_role(role, comm), receive_names);
  gather_blocks({sendbuf, sendcount, sendtype, send_names}, all, Sizes::equal, role, comm, form);
}

void gatherv(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
             Integers recvcounts, Integers displs, HandleOf<Datatype> recvtype, Rank root, Comm& comm,
             const Form& form) {
  const RootedRole role(comm, root);
  const auto all =
      checked_blocks(recvbuf, recvcounts, displs, recvtype, blocks_in_role(role, comm), gathered_names);
  gather_blocks({sendbuf, sendcount, sendtype, send_names}, RankBlocks(all), Sizes::varying, role, comm,
                form);
}

void scatter(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
             Count recvcount, HandleOf<Datatype> recvtype, Rank root, Comm& comm, const Form& form) {
  const RootedRole role(comm, root);
  const RankBlocks all = checked_blocks(sendbuf, sendcount, sendtype, blocks_in_role(role, comm), send_names);
  scatter_blocks(all, {recvbuf, recvcount, recvtype, receive_names}, Sizes::equal, role, comm, form);
}

void scatterv(const void* sendbuf, Integers sendcounts, Integers displs, HandleOf<Datatype> sendtype,
              void* recvbuf, Count recvcount, HandleOf<Datatype> recvtype, Rank root, Comm& comm,
              const Form& form) {
  const RootedRole role(comm, root);
  const auto all =
      checked_blocks(sendbuf, sendcounts, displs, sendtype, blocks_in_role(role, comm), scattered_names);
  scatter_blocks(RankBlocks(all), {recvbuf, recvcount, recvtype, receive_names}, Sizes::varying, role, comm,
                 form);
}

void allgather(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
               Count recvcount, HandleOf<Datatype> recvtype, Comm& comm, const Form& form) {
  const RankBlocks all = checked_blocks(recvbuf, recvcount, recvtype, comm.peers().size(), receive_names);
  allgather_blocks({sendbuf, sendcount, sendtype, send_names}, all, comm, form);
}

void allgatherv(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
                Integers recvcounts, Integers displs, HandleOf<Datatype> recvtype, Comm& comm,
                const Form& form) {
  const auto all = checked_blocks(recvbuf, recvcounts, displs, recvtype, comm.peers().size(), gathered_names);
  allgather_blocks({sendbuf, sendcount, sendtype, send_names}, RankBlocks(all), comm, form);
}

void alltoall(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
              Count recvcount, HandleOf<Datatype> recvtype, Comm& comm, const Form& form) {
  const Rank peers = comm.peers().size();
  const RankBlocks incoming = checked_blocks(recvbuf, recvcount, recvtype, peers, receive_names);
  if (works_in_place(comm, sendbuf)) {
    return exchange_in_place(incoming, comm, form);
  }
  exchange_blocks(checked_blocks(sendbuf, sendcount, sendtype, peers, send_names), incoming, true, comm,
                  form);
}

void alltoallv(const void* sendbuf, Integers sendcounts, Integers sdispls, HandleOf<Datatype> sendtype,
               void* recvbuf, Integers recvcounts, Integers rdispls, HandleOf<Datatype> recvtype, Comm& comm,
               const Form& form) {
  const Rank peers = comm.peers().size();
  const auto incoming = checked_blocks(recvbuf, recvcounts, rdispls, recvtype, peers, incoming_v_names);
  if (works_in_place(comm, sendbuf)) {
    return exchange_in_place(RankBlocks(incoming), comm, form);
  }
  const auto outgoing = checked_blocks(sendbuf, sendcounts, sdispls, sendtype, peers, outgoing_v_names);
  exchange_blocks(RankBlocks(outgoing), RankBlocks(incoming), sendcounts.is_same_array(recvcounts), comm,
                  form);
}

void alltoallw(const void* sendbuf, Integers sendcounts, Integers sdispls, HandleArray<Datatype> sendtypes,
               void* recvbuf, Integers recvcounts, Integers rdispls, HandleArray<Datatype> recvtypes,
               Comm& comm, const Form& form) {
  const Rank peers = comm.peers().size();
  const auto incoming = checked_blocks(recvbuf, recvcounts, rdispls, recvtypes, peers, incoming_w_names);
  if (works_in_place(comm, sendbuf)) {
    return exchange_in_place(RankBlocks(incoming), comm, form);
  }
  const auto outgoing = checked_blocks(sendbuf, sendcounts, sdispls, sendtypes, peers, outgoing_w_names);
  exchange_blocks(RankBlocks(outgoing), RankBlocks(incoming), sendcounts.is_same_array(recvcounts), comm,
                  form);
}

}  // namespace ductile::mpi
