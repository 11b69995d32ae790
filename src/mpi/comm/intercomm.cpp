#include "mpi/comm/intercomm.hpp"

#include <algorithm>

#include "mpi/comm/bootstrap.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/comm/remote_group.hpp"

namespace ductile::mpi {
namespace {

using messaging::Roster;

/// What a leader tells the other leader, before the addresses of its group.
struct LeaderHello {
  ContextId context{};
  std::uint64_t size = 0;
};

/// The leaders talk in a context of their own, where no receive of the program can take their messages.
RemoteGroup meet_leader(LocalMember& local_member, const Roster& local, ContextId tag, Address remote_leader,
                        ContextId parent = {}) {
  if (const auto rank = local.rank_of(remote_leader)) {
    fail(ErrorClass::rank, "remote_leader is rank {} of the local group, and the groups must not overlap",
         *rank);
  }
  BootstrapTeam leaders(local_member, tag, remote_leader, parent);
  const std::vector<Address> addresses = local.addresses();
  LeaderHello mine{make_unique_context(local_member), addresses.size()};
  LeaderHello theirs;
  leaders.collectives().allgather(bytes_of_value(mine), bytes_of_value(theirs));
  RemoteGroup other{std::min(mine.context, theirs.context), std::vector<Address>(theirs.size)};
  leaders.collectives().allgather(std::as_bytes(std::span(addresses)),
                                  std::as_writable_bytes(std::span(other.addresses)));
  return other;
}

bool is_high(std::span<const std::uint8_t> highs) {
  if (std::ranges::count(highs, highs.front()) != std::ssize(highs)) {
    fail(ErrorClass::arg, "high is true at some ranks of a group and false at others");
  }
  return highs.front() != 0;
}

}  // namespace

void intercomm_create(Comm& local_comm, Rank local_leader, HandleOf<Comm> peer_comm, Rank remote_leader,
                      Tag tag, HandleOf<Comm>& newintercomm) {
  require_intra(local_comm, "local_comm");
  require_rank(local_leader, local_comm.size(), "local_leader");
  require_working(local_comm.endpoint());
  const Members& local = local_comm.team().local;
  const auto [context, remote] =
      learn_remote_group(local_comm.collectives(), *local, local_comm.rank(), local_leader, [&] {
        const Comm& peers = resolve(peer_comm, "peer_comm");
        require_same_session(local_comm.provenance(), "local_comm", peers.provenance(), "peer_comm",
                             ErrorClass::comm);
        require_rank(remote_leader, peers.peers().size(), "remote_leader");
        return meet_leader(peers.local_member(), *local, context_of_tag(peers, tag),
                           peers.peers()[remote_leader], peers.context());
      });
  newintercomm = publish(local_comm.make_child(context, local, remote));
}

void intercomm_create_from_groups(const Group& local_group, Rank local_leader, HandleOf<Group> remote_group,
                                  Rank remote_leader, std::string_view stringtag, const Info* info,
                                  Errhandler& errhandler, HandleOf<Comm>& newintercomm) {
  errhandler.require_serves(Kind::comm);
  const ContextId tag = context_of_tag(stringtag);
  if (local_group.size() == 0 || remote_group.value == constant::group_empty) {
    return;
  }
  const Provenance& provenance = local_group.provenance();
  const Members& local = local_group.roster();
  require_open(provenance, "local_group");
  require_rank(local_leader, local->size(), "local_leader");
  if (!local->rank_of(provenance.local_member->address())) {
    fail(ErrorClass::group, "local_group is {:#x}, and the caller is no member of it",
         number(local_group.handle()));
  }
  require_working(provenance.local_member->endpoint());
  // Another leader sends other messages, so those need another context.
  BootstrapTeam side(*provenance.local_member, derive_context(derive_context(tag, leader_salt), local_leader),
                     local);
  const auto [context,
              remote] = learn_remote_group(side.collectives(), *local, side.rank(), local_leader, [&] {
    const Group& others = resolve(remote_group, "remote_group");
    require_same_session(provenance, "local_group", others.provenance(), "remote_group", ErrorClass::group);
    require_rank(remote_leader, others.size(), "remote_leader");
    return meet_leader(*provenance.local_member, *local, tag, (*others.roster())[remote_leader]);
  });
  const auto comm = make_ref<Comm>(provenance, context, local, remote, Ref(&errhandler));
  comm->hints().update(info);
  newintercomm = publish(comm);
}

void intercomm_merge(Comm& intercomm, bool high, HandleOf<Comm>& newintracomm) {
  require_inter(intercomm, "intercomm");
  const ContextId context = intercomm.next_child_context();
  const GatheredValues highs(intercomm, static_cast<std::uint8_t>(high));
  const Roster& local = *intercomm.team().local;
  const Roster& remote = intercomm.peers();
  const bool is_first =
      std::pair(is_high(highs.local), local[0]) < std::pair(is_high(highs.remote), remote[0]);
  newintracomm = publish(
      intercomm.make_child(context, is_first ? concatenate(local, remote) : concatenate(remote, local)));
}

}  // namespace ductile::mpi
