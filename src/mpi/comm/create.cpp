#include "mpi/comm/create.hpp"

#include <algorithm>

#include "mpi/comm/bootstrap.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/comm/remote_group.hpp"
#include "mpi/comm/split.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

void require_subgroup(const Comm& comm, const Group& group) {
  require_same_session(comm.provenance(), "comm", group.provenance(), "group", ErrorClass::group);
  if (const auto outsider = first_outside(*group.roster(), *comm.team().local)) {
    fail(ErrorClass::group, "group is {:#x}, and its rank {} is no member of comm", number(group.handle()),
         *outsider);
  }
}

Ref<Comm> create_intercommunicator(Comm& comm, const Group& group) {
  check_together(comm, [&] { require_subgroup(comm, group); });
  const std::optional<Rank> rank = group.roster()->rank_of(comm.local_member().address());
  return split(comm, rank ? 0 : constant::undefined, rank.value_or(0));
}

/// Collective over the members, of which the caller need not be one.
std::optional<ContextId> agree_on_context(const Provenance& provenance, ContextId tag, const Members& members,
                                          ContextId parent = {}) {
  LocalMember& local_member = *provenance.local_member;
  require_working(local_member.endpoint());
  if (!members->rank_of(local_member.address())) {
    return std::nullopt;
  }
  prepare_to_reach(*members);
  struct {
    ContextId context{};
    std::uint64_t some_lack_lanes = 0;
  } agreed;
  agreed.some_lack_lanes = provenance.is_concurrent && local_member.try_open_lanes() ? 0 : 1;
  if ((*members)[0] == local_member.address()) {
    agreed.context =
        with_placement(make_unique_context(local_member), placement_in_turn(local_member.next_lane_turn()));
  }
  // A group of one member sends nothing, so its threads may use the same tag at the same time.
  if (members->size() > 1) {
    BootstrapTeam(local_member, tag, members, parent)
        .collectives()
        .allreduce(bytes_of_value(agreed), datatype::ElementType::uint64, datatype::ReduceOp::max);
  }
  return agreed.some_lack_lanes != 0 ? with_placement(agreed.context, LanePlacement::single_lane)
                                     : agreed.context;
}

/// Whether the group's members may have different versions of its process set, or may end without ever
/// hearing of it. Only the controller can tell.
bool needs_meeting(const Group& group) {
  const ProcessSet processes = group.roster()->processes();
  if (group.version() == 0 && processes.without(this_process().region().world().members).empty()) {
    return false;
  }
  const auto is_process_of_job = [job = job_of(this_process().id())](Address member) {
    return member.endpoint == EndpointIndex{} && job_of(member.process) == job;
  };
  return std::ranges::all_of(group.roster()->addresses(), is_process_of_job);
}

std::optional<ContextId> meet_at_controller(const Group& group, std::string_view stringtag,
                                            const Info* info) {
  const Address own = group.provenance().local_member->address();
  if (!group.roster()->rank_of(own)) {
    return std::nullopt;
  }
  control::Meet terms{.tag = std::string(stringtag), .version = group.version()};
  for (const Address member : group.roster()->addresses()) {
    terms.members.append(member.process);
  }
  const control::Reply reply = inquire({.question = std::move(terms), .nanoseconds = timeout_of(info)});
  prepare_to_reach(*group.roster());
  return context_of_round(job_of(own.process), std::get<control::Admitted>(reply).round);
}

}  // namespace

void comm_create(Comm& comm, const Group& group, HandleOf<Comm>& newcomm) {
  if (comm.is_inter()) {
    newcomm = publish(create_intercommunicator(comm, group));
    return;
  }
  const ContextId context = comm.next_child_context();
  require_subgroup(comm, group);
  newcomm = publish(comm.make_part(context, group.roster()));
}

void comm_create_group(Comm& comm, const Group& group, Tag tag, HandleOf<Comm>& newcomm) {
  require_intra(comm, "comm");
  require_subgroup(comm, group);
  if (const auto context =
          agree_on_context(comm.provenance(), context_of_tag(comm, tag), group.roster(), comm.context())) {
    newcomm = publish(comm.make_child(*context, group.roster()));
  }
}

void comm_create_from_group(const Group& group, std::string_view stringtag, const Info* info,
                            Errhandler& errhandler, HandleOf<Comm>& newcomm) {
  errhandler.require_serves(Kind::comm);
  const ContextId tag = context_of_tag(stringtag);
  if (group.size() == 0) {
    return;
  }
  require_open(group.provenance(), "group");
  if (const auto context = needs_meeting(group) ? meet_at_controller(group, stringtag, info)
                                                : agree_on_context(group.provenance(), tag, group.roster())) {
    const auto comm = make_ref<Comm>(group.provenance(), *context, group.roster(), nullptr, Ref(&errhandler));
    comm->hints().update(info);
    newcomm = publish(comm);
  }
}

}  // namespace ductile::mpi
