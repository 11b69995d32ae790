#include "collective/schedule/schedule.hpp"

#include <algorithm>
#include <string>

#include "messaging/wait.hpp"

namespace ductile::collective {

using messaging::Access;

void Schedule::start() {
  const Access access(endpoint_);
  start_from_task();
}

void Schedule::start_from_task() {
  // A run that was abandoned may have skipped a kernel that ReduceOnArrival had begun.
  for (Step* step = is_abandoned() ? first_ : nullptr; step != nullptr; step = step->next) {
    if (step->kind == Step::Kind::kernel) {
      static_cast<KernelStep*>(step)->done = 0;
    }
  }
  next_ = first_;
  unsettled_ = first_;
  mismatch_.reset();
  abandoned_for_ = endpoint_.contexts().failure_cause_of(context_);
  endpoint_.note_collective_begun();
  endpoint_.start(*this);
}

void Schedule::run() {
  start();
  messaging::wait_for(endpoint_, *this, [this] { return awaited(); });
  if (mismatch_ || is_abandoned()) [[unlikely]] {
    throw Error(*error());
  }
}

messaging::Awaited Schedule::awaited() const {
  const Access access(endpoint_, Access::Purpose::upkeep);
  if (unsettled_ != nullptr && unsettled_->kind == Step::Kind::send) {
    return {.peer = static_cast<const SendStep*>(unsettled_)->send.destination.process};
  }
  if (unsettled_ != nullptr && unsettled_->kind == Step::Kind::receive) {
    return {.peer = static_cast<const ReceiveStep*>(unsettled_)->sender.process};
  }
  return {};
}

std::optional<Error> Schedule::error() const {
  if (is_abandoned()) {
    return messaging::error_for(abandoned_for_);
  }
  if (!mismatch_) {
    return std::nullopt;
  }
  const std::string sender = mismatch_->source ? fmt::format("rank {}", *mismatch_->source) : "this rank";
  return Error(mismatch_->size > mismatch_->room ? ErrorClass::truncate : ErrorClass::not_same,
               fmt::format("the counts and datatypes do not match: {} sent {} bytes where {} were expected",
                           sender, mismatch_->size, mismatch_->room));
}

bool Schedule::try_send_early(Address destination, const messaging::Envelope& envelope,
                              const datatype::Buffer& buffer) {
  // A longer one may be followed by more of the same buffer, and should then be written once for all.
  return allows_early_sends_ && buffer.size() <= transport::whole_payload_limit &&
         Access(endpoint_)->try_send(destination, envelope, buffer);
}

void Schedule::keep(const RefCounted& object) {
  // Steps mostly alternate between a few layouts, so looking at the latest keeps the list short.
  const auto latest = kept_.end() - std::min<std::ptrdiff_t>(std::ssize(kept_), 4);
  if (std::none_of(latest, kept_.end(), [&](const auto& kept) { return kept.get() == &object; })) {
    kept_.emplace_back(&object);
  }
}

bool Schedule::is_free_for(const datatype::Buffer& read, const datatype::Buffer& written) const {
  const auto are_apart = [](const datatype::Buffer& one, const datatype::Buffer& other) {
    return one.is_contiguous() &&
           (one.data() + one.size() <= other.data() || other.data() + other.size() <= one.data());
  };
  for (const Step* step = *round_; step != nullptr; step = step->next) {
    if (step->kind == Step::Kind::send &&
        !are_apart(static_cast<const SendStep*>(step)->send.buffer, written)) {
      return false;
    }
    if (step->kind == Step::Kind::receive) {
      const datatype::Buffer& filled = static_cast<const ReceiveStep*>(step)->receive.buffer;
      if (!are_apart(filled, read) || !are_apart(filled, written)) {
        return false;
      }
    }
  }
  return true;
}

void Schedule::name_senders_by(const messaging::Roster& roster) {
  for (Step* step = first_; step != nullptr; step = step->next) {
    if (step->kind == Step::Kind::receive) {
      auto& incoming = static_cast<ReceiveStep&>(*step);
      messaging::Envelope& envelope = incoming.receive.envelope;
      envelope.source = roster.rank_of(incoming.sender).value_or(envelope.source);
    }
  }
}

inline void Schedule::send(SendStep& step) {
  messaging::Send& send = step.send;
  if (!step.repeats_previous) {
    payload_id_ = step.is_repeated ? endpoint_.next_payload_id() : 0;
  }
  send.payload_id = payload_id_;
  if (!endpoint_.try_send(send.destination, send.envelope, send.buffer, payload_id_)) {
    endpoint_.continue_collective(send);
  }
}

inline void Schedule::run_kernel(KernelStep& step) {
  const Count done = std::exchange(step.done, 0);
  const Bytes offset = done * step.element_size;
  step.kernel(step.left + offset, step.right + offset, step.out + offset, step.count - done);
}

inline void Schedule::perform(Step& step) {
  switch (step.kind) {
    case Step::Kind::send:
      return send(static_cast<SendStep&>(step));
    case Step::Kind::receive:
      return endpoint_.start(static_cast<ReceiveStep&>(step).receive);
    case Step::Kind::copy:
      return copy(static_cast<const CopyStep&>(step));
    case Step::Kind::kernel:
      return run_kernel(static_cast<KernelStep&>(step));
    case Step::Kind::call:
      return call(static_cast<const CallStep&>(step));
    case Step::Kind::wait:
      return;
  }
}

inline bool Schedule::is_settled_before(const Step* end) {
  for (; unsettled_ != end; unsettled_ = unsettled_->next) {
    if (unsettled_->kind == Step::Kind::send) {
      const messaging::Send& send = static_cast<const SendStep*>(unsettled_)->send;
      if (!send.is_complete()) {
        return false;
      }
      if (send.failure_cause() != messaging::FailureCause::none) [[unlikely]] {
        abandon(send.failure_cause());
      }
    } else if (unsettled_->kind == Step::Kind::receive) {
      const messaging::Receive& receive = static_cast<const ReceiveStep*>(unsettled_)->receive;
      if (!receive.is_complete()) {
        return false;
      }
      if (receive.failure_cause() != messaging::FailureCause::none) [[unlikely]] {
        abandon(receive.failure_cause());
      } else if (receive.message_size() != receive.buffer.size()) [[unlikely]] {
        note({receive.envelope.source, receive.message_size(), receive.buffer.size()});
      }
    }
  }
  return true;
}

bool Schedule::advance() {
  for (; next_ != nullptr && !is_abandoned(); next_ = next_->next) {
    if (next_->kind != Step::Kind::wait) {
      perform(*next_);
    } else if (!is_settled_before(next_)) {
      return false;
    }
  }
  if (!is_settled_before(next_)) {
    return false;
  }
  endpoint_.note_collective_ended();
  return true;
}

void Schedule::copy(const CopyStep& step) {
  if (step.from.size() != step.to.size()) [[unlikely]] {
    note({std::nullopt, step.from.size(), step.to.size()});
  }
  datatype::copy(step.from, step.to, std::min(step.from.size(), step.to.size()));
}

void Schedule::call(const CallStep& step) {
  Access::run_outside(endpoint_, [&] { step.function->apply(step.in, step.inout, step.count); });
}

void Schedule::abandon(messaging::FailureCause cause) {
  if (is_abandoned()) {
    return;
  }
  abandoned_for_ = cause;
  if (cause == messaging::FailureCause::process_failed) {
    endpoint_.contexts().break_collectives(context_);
  }
  for (Step* step = first_; step != next_; step = step->next) {
    if (step->kind == Step::Kind::send) {
      endpoint_.abandon(static_cast<SendStep*>(step)->send, cause);
    } else if (step->kind == Step::Kind::receive) {
      endpoint_.abandon(static_cast<ReceiveStep*>(step)->receive, cause);
    }
  }
}

void Schedule::note(const Mismatch& mismatch) {
  if (!mismatch_ && (mismatch.size > mismatch.room || demands_exact_sizes_)) {
    mismatch_ = mismatch;
  }
}

}  // namespace ductile::collective
