#include "mpi/ulfm/agreement.hpp"

#include "mpi/comm/party.hpp"
#include "mpi/inquiry/inquiry_request.hpp"

namespace ductile::mpi {
namespace {

control::Ask ask_to_agree(Comm& comm, int flag) {
  control::Agree vote{.flag = flag,
                      .acknowledged = messaging::Roster(comm.failure_state().acknowledged()).processes()};
  if (comm.is_inter()) {
    vote.side = comm.peers()[0] < (*comm.team().local)[0];
  }
  return {.question = std::move(vote), .party = next_party(comm)};
}

void take_agreement(const control::Reply& reply, int& flag) {
  const auto& agreed = std::get<control::Agreed>(reply);
  flag = agreed.flag;
  if (!agreed.all_have_acknowledged) {
    fail(ErrorClass::proc_failed, "a process has failed, and not every rank had acknowledged that");
  }
}

Members survivors_of(const messaging::Roster& side, const ProcessSet& failed) {
  std::vector<Address> members = side.addresses();
  std::erase_if(members, [&](Address member) { return failed.contains(member.process); });
  if (members.empty()) {
    fail(ErrorClass::proc_failed, "every process of the remote group has failed");
  }
  return make_ref<messaging::Roster>(members);
}

HandleOf<Comm> make_shrunk(const Comm& comm, std::uint64_t sequence, const control::Reply& reply) {
  const ProcessSet& failed = std::get<control::Agreed>(reply).failed;
  const ContextId context = derive_context(derive_context(comm.context(), shrink_salt), sequence);
  return publish(comm.make_child(context, survivors_of(*comm.team().local, failed),
                                 comm.is_inter() ? survivors_of(comm.peers(), failed) : nullptr));
}

}  // namespace

void comm_agree(Comm& comm, int& flag) {
  take_agreement(inquire(ask_to_agree(comm, flag), &comm.requests()), flag);
}

void comm_iagree(Comm& comm, int& flag, HandleOf<Request>& request) {
  const auto deliver = [&flag](const control::Reply& reply) { take_agreement(reply, flag); };
  request = submit_inquiry(comm, ask_to_agree(comm, flag), deliver, Cancellable::no, &comm.requests());
}

void comm_shrink(Comm& comm, HandleOf<Comm>& newcomm) {
  const control::Ask ask = ask_to_agree(comm, 0);
  newcomm = make_shrunk(comm, ask.party->sequence, inquire(ask, &comm.requests()));
}

void comm_ishrink(Comm& comm, HandleArray<Comm> newcomm, HandleOf<Request>& request) {
  const control::Ask ask = ask_to_agree(comm, 0);
  const auto deliver = [&comm, newcomm, sequence = ask.party->sequence](const control::Reply& reply) {
    newcomm.set(0, make_shrunk(comm, sequence, reply));
  };
  request = submit_inquiry(comm, ask, deliver, Cancellable::no, &comm.requests());
}

}  // namespace ductile::mpi
