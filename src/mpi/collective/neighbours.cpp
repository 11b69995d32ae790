#include "mpi/collective/neighbours.hpp"

#include "mpi/collective/arguments.hpp"
#include "mpi/collective/run_collective.hpp"
#include "mpi/comm/topology.hpp"

namespace ductile::mpi {
namespace {

using collective::Neighbourhood;

Neighbourhood neighbourhood_of(const Comm& comm) {
  static_assert(constant::proc_null < 0, "a negative neighbour is absent");
  const Topology* topology = comm.topology();
  if (topology == nullptr) {
    fail(ErrorClass::topology, "comm is {:#x}, which has no topology", number(comm.handle()));
  }
  return {topology->sources(), topology->destinations(), topology->is_cartesian()};
}

void allgather_blocks(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype,
                      const RankBlocks& incoming, const Neighbourhood& neighbours, Comm& comm,
                      const Form& form) {
  const Buffer mine =
      neighbours.destinations.empty() ? Buffer() : checked_block(sendbuf, sendcount, sendtype, send_names);
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_neighbour_allgather(schedule, team, neighbours, mine, incoming);
  });
}

void exchange_blocks(const RankBlocks& outgoing, const RankBlocks& incoming, const Neighbourhood& neighbours,
                     Comm& comm, const Form& form) {
  run_collective(comm, form, [&](Schedule& schedule, const Team& team) {
    plan_neighbour_alltoall(schedule, team, neighbours, outgoing, incoming);
  });
}

}  // namespace

void neighbor_allgather(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
                        Count recvcount, HandleOf<Datatype> recvtype, Comm& comm, const Form& form) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const RankBlocks incoming =
      checked_blocks(recvbuf, recvcount, recvtype, std::ssize(neighbours.sources), receive_names);
  allgather_blocks(sendbuf, sendcount, sendtype, incoming, neighbours, comm, form);
}

void neighbor_allgatherv(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
                         Integers recvcounts, Integers displs, HandleOf<Datatype> recvtype, Comm& comm,
                         const Form& form) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const auto incoming =
      checked_blocks(recvbuf, recvcounts, displs, recvtype, std::ssize(neighbours.sources), gathered_names);
  allgather_blocks(sendbuf, sendcount, sendtype, RankBlocks(incoming), neighbours, comm, form);
}

void neighbor_alltoall(const void* sendbuf, Count sendcount, HandleOf<Datatype> sendtype, void* recvbuf,
                       Count recvcount, HandleOf<Datatype> recvtype, Comm& comm, const Form& form) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const RankBlocks outgoing =
      checked_blocks(sendbuf, sendcount, sendtype, std::ssize(neighbours.destinations), send_names);
  const RankBlocks incoming =
      checked_blocks(recvbuf, recvcount, recvtype, std::ssize(neighbours.sources), receive_names);
  if (!neighbours.destinations.empty() && !neighbours.sources.empty()) {
    require_apart(outgoing[0], incoming[0]);
  }
  exchange_blocks(outgoing, incoming, neighbours, comm, form);
}

void neighbor_alltoallv(const void* sendbuf, Integers sendcounts, Integers sdispls,
                        HandleOf<Datatype> sendtype, void* recvbuf, Integers recvcounts, Integers rdispls,
                        HandleOf<Datatype> recvtype, Comm& comm, const Form& form) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const auto outgoing = checked_blocks(sendbuf, sendcounts, sdispls, sendtype,
                                       std::ssize(neighbours.destinations), outgoing_v_names);
  const auto incoming = checked_blocks(recvbuf, recvcounts, rdispls, recvtype, std::ssize(neighbours.sources),
                                       incoming_v_names);
  exchange_blocks(RankBlocks(outgoing), RankBlocks(incoming), neighbours, comm, form);
}

void neighbor_alltoallw(const void* sendbuf, Integers sendcounts, Integers sdispls,
                        HandleArray<Datatype> sendtypes, void* recvbuf, Integers recvcounts, Integers rdispls,
                        HandleArray<Datatype> recvtypes, Comm& comm, const Form& form) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const auto outgoing = checked_blocks(sendbuf, sendcounts, sdispls, sendtypes,
                                       std::ssize(neighbours.destinations), outgoing_w_names);
  const auto incoming = checked_blocks(recvbuf, recvcounts, rdispls, recvtypes,
                                       std::ssize(neighbours.sources), incoming_w_names);
  exchange_blocks(RankBlocks(outgoing), RankBlocks(incoming), neighbours, comm, form);
}

}  // namespace ductile::mpi
