#include "mpi/comm/comm.hpp"

#include "mpi/comm/hardware_survey.hpp"
#include "mpi/job/hosts.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {

Comm::Comm(Provenance provenance, ContextId context, Members local, Members remote,
           Ref<Errhandler> errhandler, const Comm* parent)
    : ErrorScope(Kind::comm, std::move(errhandler)),
      lane_(provenance.local_member->lane(lane_of(placement_of(context)))),
      team_{&lane_.requests.endpoint(), context, local->rank_of(provenance.local_member->address()).value(),
            std::move(local), std::move(remote)},
      peers_(&team_.peers()),
      provenance_(std::move(provenance)),
      failure_state_(std::in_place, endpoint().contexts(), context, team_.local, team_.remote),
      placement_(placement_of(context)) {
  const bool is_like_parent =
      parent != nullptr && parent->team_.local == team_.local && parent->team_.remote == team_.remote;
  team_.hosts = is_like_parent ? parent->team_.hosts : hosts_of(team_);
}

ProcessSet Comm::processes() const {
  return is_inter() ? team_.local->processes().followed_by(peers().processes()) : peers().processes();
}

ContextId Comm::next_child_context() {
  if (placement_ == LanePlacement::undecided && !is_inter()) {
    decide_placement();
  } else if (this_process().welcome().tolerates_failures) {
    // Without this barrier, a member that has already begun its error recovery would never know of the child,
    // and so never revoke it.
    collectives().barrier();
  } else {
    return next_child_context_now();
  }
  // The call has succeeded at this rank, whatever has happened to the others since.
  return count_child();
}

ContextId Comm::next_child_context_now() {
  require_working(endpoint());
  messaging::require_success(failure_state().collective_failure_cause());
  return count_child();
}

ContextId Comm::count_child() {
  const ContextId child = derive_context(context(), ++children_);
  if (placement_ < LanePlacement::first_of_lanes) {
    return with_placement(child, placement_);
  }
  // Children take the lanes in turn, so that a communicator for each thread puts each thread on a lane of its
  // own.
  return with_placement(child, placement_in_turn(number(lane_of(placement_)) + children_));
}

/// Lanes cost memory and polling, so they are used only where every member has asked for concurrency.
void Comm::decide_placement() {
  std::uint8_t all_have_lanes = provenance_.is_concurrent && local_member().try_open_lanes() ? 1 : 0;
  collectives().allreduce(std::as_writable_bytes(std::span(&all_have_lanes, 1)), datatype::ElementType::uint8,
                          datatype::ReduceOp::min);
  placement_ = all_have_lanes != 0 ? LanePlacement::first_of_lanes : LanePlacement::single_lane;
}

void Comm::survey_hardware() {
  if (!is_inter()) {
    team_.hardware = mpi::survey_hardware(team_, sequence_.next());
  }
}

void Comm::forget_hardware() {
  blocking_collectives_ = 0;
  team_.hardware = nullptr;
}

Ref<Comm> Comm::make_child(ContextId context, Members local, Members remote) const {
  return make_ref<Comm>(provenance_, context, std::move(local), std::move(remote), errhandler(), this);
}

Ref<Comm> Comm::make_part(ContextId context, const Members& members) const {
  if (!members->rank_of(local_member().address())) {
    return nullptr;
  }
  return make_child(derive_context(context, key_of((*members)[0])), members);
}

void Comm::reset(Members members) {
  team_.rank = members->rank_of(local_member().address()).value();
  team_.local = std::move(members);
  peers_ = team_.local.get();
  failure_state_.emplace(endpoint().contexts(), context(), team_.local, nullptr);
  inquiries_ = 0;
  sequence_.reset();
  forget_hardware();
  calling_threads_.collective = calling_threads_.agreeing = nullptr;
  partition_channels_.reset();
  children_ = 0;
  // Until the region is entered, ranks are in different parts of the program and cannot agree on anything.
  placement_ = LanePlacement::single_lane;
  send_buffer_.drop_messages();
  team_.hosts = hosts_of(team_);
}

void Comm::enter_region() {
  sequence_.skip_far_ahead();
  forget_hardware();
  partition_channels_.skip_far_ahead();
  children_ = inquiries_ = std::uint64_t{1} << 32;
  placement_ = LanePlacement::undecided;
}

std::string describe(const Comm& comm) {
  return comm.is_predefined() ? constant::name_of(comm.handle())
                              : fmt::format("{:#x}", number(comm.handle()));
}

void require_intra(const Comm& comm, const char* argument) {
  if (comm.is_inter()) {
    fail(ErrorClass::comm, "{} is {}, which is an intercommunicator", argument, describe(comm));
  }
}

void require_inter(const Comm& comm, const char* argument) {
  if (!comm.is_inter()) {
    fail(ErrorClass::comm, "{} is {}, which is no intercommunicator", argument, describe(comm));
  }
}

Comm& comm_world() {
  return resolve(HandleOf<Comm>{constant::comm_world}, "the communicator that it needs");
}

Comm& comm_self() {
  return resolve(HandleOf<Comm>{constant::comm_self}, "the communicator that it needs");
}

}  // namespace ductile::mpi
