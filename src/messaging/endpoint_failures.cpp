// How an endpoint gives up the operations that a failed process or a revocation has doomed, and carries on
// with the rest.

#include "messaging/endpoint.hpp"

namespace ductile::messaging {
namespace {

bool is_whole(const UnexpectedMessage& message) {
  return !message.is_rendezvous() && message.arrived == message.size();
}

}  // namespace

void Endpoint::complete_failed(Operation& operation, FailureCause cause) {
  operation.failure_cause_ = cause;
  complete_cancelled(operation);
}

void Endpoint::abandon(Send& send, FailureCause cause) {
  if (!send.is_complete()) {
    send.failure_cause_ = cause;
    cancel(send);
  }
}

void Endpoint::abandon(Receive& receive, FailureCause cause) {
  if (!receive.is_complete() && Matcher::is_posted(receive)) {
    receive.failure_cause_ = cause;
    cancel(receive);
  }
}

void Endpoint::start_impaired(Receive& receive) {
  UnexpectedMessage* message = matcher_.unexpected().find(receive.envelope);
  // A collective starts no receive if it began on an impaired context. One that was under way goes on for as
  // long as its messages are here.
  const bool may_finish =
      message != nullptr && plane_of(receive.envelope.context) != Plane::point_to_point && is_whole(*message);
  const FailureCause cause = may_finish           ? FailureCause::none
                             : message != nullptr ? contexts_.failure_cause_of(receive.envelope.context)
                                                  : contexts_.failure_cause_of(receive.envelope);
  if (cause == FailureCause::none && message != nullptr) {
    return deliver_unexpected(matcher_.unexpected().take(*message), receive);
  }
  matcher_.post(receive);
  if (cause != FailureCause::none) {
    abandon(receive, cause);
  }
}

void Endpoint::apply_failures() {
  contexts_.review();
  contexts_.clear_peer_caches();
  if (has_failed()) {
    return;
  }
  const ProcessSet failed = owner_.failures().failed();
  channels_->give_up_on(failed);
  peers_.for_each([&](Peer& peer) {
    if (failed.contains(peer.address.process)) {
      peer.outbound.on_peer_failed();
      peer.inbound.on_peer_failed();
    }
  });
  abandon_each(
      [this](const Operation&, const Envelope& wanted) { return contexts_.failure_cause_of(wanted); });
  discard_doomed_messages();
}

/// Drops the unexpected messages that no receive can match any more, or their senders would never get the
/// credit back. Some arrived only after their context was revoked and freed.
void Endpoint::discard_doomed_messages() {
  keeps_doomed_messages_ = collectives_under_way_ > 0;
  matcher_.unexpected().for_each([this](UnexpectedMessage& message) {
    const ContextId context = message.envelope.context;
    if (is_whole(message) && !(keeps_doomed_messages_ && plane_of(context) != Plane::point_to_point) &&
        (contexts_.failure_cause_of(context) != FailureCause::none ||
         failures().is_revoked(on_plane(context, Plane::point_to_point)))) {
      message.peer.inbound.discard(matcher_.unexpected().take(message));
    }
  });
}

void Endpoint::continue_collective(Send& send) {
  const Bytes size = send.buffer.size();
  if (!contexts_.may_be_impaired(send.envelope.context) || size > eager_limit) {
    return start(send);
  }
  if (failures().has_failed(send.destination.process)) {
    begin(send);
    return complete(send);
  }
  guarded([&] { return outbound_to(send.destination).has_credit_for(size); }) ? start_regardless(send)
                                                                              : start(send);
}

void Endpoint::abandon_stalled() {
  ++stalls_;
  abandon_each([](const Operation& operation, const Envelope&) {
    return operation.task != nullptr && operation.task->allows_async_progress ? FailureCause::none
                                                                              : FailureCause::stalled;
  });
}

void Endpoint::abandon_each(FunctionRef<FailureCause(const Operation&, const Envelope&)> find_cause) {
  for (Receive* receive : matcher_.posted()) {
    if (const FailureCause cause = find_cause(*receive, receive->envelope); cause != FailureCause::none) {
      abandon(*receive, cause);
    }
  }
  peers_.for_each([&](Peer& peer) {
    for (Send* send : peer.outbound.unmatched()) {
      if (const FailureCause cause = find_cause(*send, {send->envelope.context, any_source});
          cause != FailureCause::none) {
        abandon(*send, cause);
      }
    }
  });
  wake_if_sleeping();
}

void Endpoint::forget_all_but(const ProcessSet& processes) {
  std::unordered_set<const Peer*> senders;
  matcher_.unexpected().for_each([&](const UnexpectedMessage& message) { senders.insert(&message.peer); });
  contexts_.clear_peer_caches();
  peers_.erase_if([&](const Peer& peer) {
    return !processes.contains(peer.address.process) && !senders.contains(&peer) &&
           peer.taken_messages == 0 && peer.outbound.has_no_transfers() && peer.inbound.has_no_transfers();
  });
}

void Endpoint::renew_routes_to(JobNumber job) {
  peers_.for_each([job](Peer& peer) {
    if (job_of(peer.address.process) == job) {
      peer.outbound.detach();
    }
  });
  channels_->disconnect(job);
}

}  // namespace ductile::messaging
