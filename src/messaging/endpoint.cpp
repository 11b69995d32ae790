#include "messaging/endpoint.hpp"

#include "base/current_call.hpp"

namespace ductile::messaging {

Endpoint::Endpoint(Address address, CreditPlan credit, EndpointOwner& owner)
    : lane_(lane_of(address)),
      contexts_(owner.failures()),
      credit_reserve_(credit),
      address_(address),
      owner_(owner) {}

Endpoint::~Endpoint() = default;

void Endpoint::start(Send& send) {
  if (const FailureCause cause = contexts_.failure_cause_of(send.envelope.context);
      cause != FailureCause::none) [[unlikely]] {
    begin(send);
    return complete_failed(send, cause);
  }
  start_regardless(send);
}

void Endpoint::start_regardless(Send& send) {
  begin(send);
  statistics_.count_sent(send.buffer.size());
  guarded([&] {
    Outbound& outbound = outbound_to(send.destination);
    // A rank that only sends never polls, so credit that has come back may be lying unread.
    if (send.buffer.size() <= eager_limit && !outbound.has_credit_for(send.buffer.size())) {
      move_frames();
    }
    outbound.start(send);
  });
}

void Endpoint::start(Receive& receive, std::unique_ptr<UnexpectedMessage> message) {
  begin(receive);
  --message->peer.taken_messages;
  guarded([&] { deliver_unexpected(std::move(message), receive); });
}

void Endpoint::deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive) {
  Inbound& inbound = message->peer.inbound;
  inbound.deliver_unexpected(std::move(message), receive);
}

void Endpoint::start(Task& task) {
  begin(task);
  guarded([&] { advance(task); });
}

void Endpoint::complete_cancelled(Operation& operation) {
  operation.was_cancelled_ = true;
  complete(operation);
}

void Endpoint::cancel(Send& send) {
  if (!send.is_complete()) {
    guarded([&] { outbound_to(send.destination).cancel(send); });
  }
}

void Endpoint::cancel(Receive& receive) {
  if (!receive.is_complete() && Matcher::is_posted(receive)) {
    matcher_.unpost(receive);
    receive.matched_ = receive.envelope;
    receive.message_size_ = 0;
    complete_cancelled(receive);
  }
}

std::unique_ptr<UnexpectedMessage> Endpoint::take_message(const Envelope& wanted) {
  UnexpectedMessage* message = matcher_.unexpected().find(wanted);
  if (message == nullptr) {
    return nullptr;
  }
  ++message->peer.taken_messages;
  return matcher_.unexpected().take(*message);
}

bool Endpoint::async_progress() {
  return !has_failed() && guarded([&] {
    channels_->force_full_poll();
    is_in_async_progress_ = true;
    const bool moved = move_frames();
    is_in_async_progress_ = false;
    return advance_async_tasks() || moved;
  });
}

bool Endpoint::advance_async_tasks() {
  // Tasks would write frames. They are advanced when quiescing ends.
  if (is_quiescing_) {
    return false;
  }
  timers_.run_due(os::now());
  bool advanced = false;
  while (Task* task = ready_tasks_.find([](const Task& ready) { return ready.allows_async_progress; })) {
    task->unlink();
    advance(*task);
    advanced = true;
  }
  return advanced;
}

void Endpoint::set_timer(ProgressTimer& timer, os::Nanoseconds time) {
  timers_.set(timer, time);
  wake_if_sleeping();
}

void Endpoint::defer(Outbound& outbound) {
  if (!outbound.is_linked()) {
    deferred_.push_back(outbound);
    wake_if_sleeping();
  }
}

bool Endpoint::flush_deferred() {
  bool wrote = false;
  for (Outbound& outbound : deferred_) {
    wrote |= outbound.flush();
  }
  return wrote;
}

void Endpoint::schedule(Task& task) {
  if (task.is_advancing_) {
    task.must_advance_again_ = true;
  } else if (!task.is_linked()) {
    ready_tasks_.push_back(task);
  }
}

bool Endpoint::advance_tasks() {
  while (!ready_tasks_.empty()) {
    advance(ready_tasks_.pop_front());
  }
  return true;
}

void Endpoint::advance(Task& task) {
  // A task gives up its access around the program's callbacks, and no other thread may advance it meanwhile.
  task.is_advancing_ = true;
  bool is_finished = false;
  do {
    task.must_advance_again_ = false;
    is_finished = task.advance();
  } while (!is_finished && task.must_advance_again_);
  task.is_advancing_ = false;
  if (is_finished) {
    complete(task);
  }
}

bool Endpoint::try_prepare(transport::SleepPlan& plan) {
  return guarded([&] {
    may_have_sleepers_ = true;
    if (!channels_->try_prepare(plan) || !ready_tasks_.empty() || has_copy_work()) {
      return false;
    }
    if (depends_on_peers()) {
      plan.end_by(stall_timer_.due());
    }
    for (Outbound& outbound : deferred_) {
      outbound.prepare_to_sleep(plan);
    }
    // A cancellation needs the receiver's answer. The receiver may be computing, and its answer may have
    // found the channel full.
    for (const Send& send : cancelling_) {
      nudge(send.destination.process);
      plan.end_by(os::now() + 10 * os::millisecond);
    }
    if (!timers_.empty()) {
      plan.end_by(timers_.due());
    }
    // If the pool has filled anew just now, its holders have not been asked for a wake yet.
    const transport::shm::Pool& pool = channels_->shared_memory().pool();
    const os::Nanoseconds full_since = pool.full_since();
    return !flush_deferred() && pool.full_since() == full_since;
  });
}

void Endpoint::wake_sleepers() {
  may_have_sleepers_ = false;
  channels_->waker().wake_if_sleeping();
}

void Endpoint::set_quiescing(bool is_quiescing) {
  is_quiescing_ = is_quiescing;
  wake_if_sleeping();
}

void Endpoint::on_note(Address from, const std::string& bytes) {
  channels_->on_note(from, bytes);
  wake_if_sleeping();
}

void Endpoint::on_note_returned(Address to) {
  channels_->on_note_returned(to);
  wake_if_sleeping();
}

void Endpoint::request_confirmation() {
  guarded([&] { channels_->request_confirmation(); });
  wake_if_sleeping();
}

void Endpoint::attach(std::shared_ptr<transport::Network> network) {
  peers_.detach();
  channels_.emplace(std::move(network), address_, peers_);
}

void Endpoint::fail(const Error& error) {
  failure_ = error;
  update_bias();
  peers_.reset();
  channels_->close_remote();
  matcher_.clear();
  ready_tasks_.clear();
  timers_.clear();
  cancelling_.clear();
  wake_if_sleeping();
}

void Endpoint::end_job_unless_failed() {
  if (has_failed()) {
    return;
  }
  const char* subject = *current_call != '\0' ? current_call : "the library";
  try {
    throw;
  } catch (const std::exception& error) {
    owner_.end_job(fmt::format("{} cannot go on communicating: {}", subject, error.what()));
  } catch (...) {
    owner_.end_job(fmt::format("{} cannot go on communicating: a reduction function has thrown", subject));
  }
}

void Endpoint::revive() {
  failure_.reset();
  collectives_under_way_ = 0;
  update_bias();
}

void Endpoint::report_entries() {
  reports_entries_ = true;
  update_bias();
}

}  // namespace ductile::messaging
