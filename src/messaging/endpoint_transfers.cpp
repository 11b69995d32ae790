// The part of an endpoint's progress that no frame drives: direct copies, and peers that are computing.

#include "messaging/endpoint.hpp"
#include "messaging/wait.hpp"

namespace ductile::messaging {

bool Endpoint::advance_copies() {
  // A peer may detach as soon as all have drained, so no piece may be in flight then.
  if (is_quiescing_) {
    return false;
  }
  bool advanced = false;
  for (RendezvousReceiver& receiver : receiving_) {
    advanced |= receiver.advance_copy();
  }
  // The endpoint's own receives come before helping a peer, since what a core copies stays in its cache.
  if (advanced || helping_.empty()) {
    return advanced;
  }
  helping_.front().outbound.help_with_copy();
  return true;
}

bool Endpoint::has_copy_work() const {
  return !helping_.empty() || receiving_.find([](const RendezvousReceiver& receiver) {
    return receiver.has_copy_work();
  }) != nullptr;
}

void Endpoint::nudge_stalled_peers() {
  if (!stall_timer_.is_due(os::now(), is_processor_shared())) {
    return;
  }
  for (const RendezvousReceiver& receiver : receiving_) {
    if (receiver.depends_on_sender()) {
      nudge(receiver.sender());
    }
  }
  for (const Outbound& outbound : deferred_) {
    if (shares_memory_with(outbound.destination().process)) {
      nudge(outbound.destination().process);
    }
  }
  channels_->shared_memory().for_each_backlog([this](ProcessId sender) {
    if (!failures().has_failed(sender)) {
      nudge(sender);
    }
  });
}

}  // namespace ductile::messaging
