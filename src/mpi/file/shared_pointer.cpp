#include "mpi/file/shared_pointer.hpp"

#include <algorithm>
#include <numeric>

#include "messaging/wait.hpp"
#include "mpi/job/nudge_timer.hpp"
#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi::io {
namespace {

using messaging::Access;

constexpr Rank keeper = 0;
constexpr Tag question_tag = 0;
constexpr Tag answer_tag = 1;

/// After any member's failure the keeper may close the file alone, and would never answer. On this plane,
/// which an intracommunicator has no other use for, messages are lost then as those of collectives are.
messaging::Envelope envelope_on(const Comm& comm, Rank source, Tag tag) {
  return {messaging::on_plane(comm.context(), messaging::Plane::side_alone), source, tag};
}

/// Nudges a process while it lives. Its thread holds no Access.
class ScopedNudging final : NudgeTimer {
 public:
  ScopedNudging(messaging::Endpoint& endpoint, ProcessId process)
      : NudgeTimer(endpoint, process, {.longest = 100 * os::millisecond, .growth = 8}), endpoint_(endpoint) {
    const Access access(endpoint_, Access::Purpose::upkeep);
    restart();
  }

  ~ScopedNudging() {
    const Access access(endpoint_, Access::Purpose::upkeep);
    stop();
  }

 private:
  messaging::Endpoint& endpoint_;
};

}  // namespace

SharedPointer::Desk::Desk(SharedPointer& pointer, Rank client) : pointer_(pointer) {
  allows_async_progress = true;
  question_.task = this;
  question_.envelope = envelope_on(pointer.comm_, client, question_tag);
  question_.buffer = {&etypes_, sizeof etypes_};
  answer_.task = this;
  answer_.destination = pointer.comm_.peers()[client];
  answer_.envelope = envelope_on(pointer.comm_, keeper, answer_tag);
  answer_.buffer = question_.buffer;
}

bool SharedPointer::Desk::advance() {
  while (question_.is_complete() && answer_.is_complete()) {
    if (is_closed_ || question_.failure_cause() != messaging::FailureCause::none) {
      return true;
    }
    is_listening_ = !is_listening_;
    if (is_listening_) {
      pointer_.comm_.endpoint().start(question_);
    } else {
      etypes_ = pointer_.move_by(etypes_);
      pointer_.comm_.endpoint().start(answer_);
    }
  }
  return false;
}

void SharedPointer::Desk::close() {
  is_closed_ = true;
  pointer_.comm_.endpoint().cancel(question_);
}

void SharedPointer::open() {
  const Access access(comm_.endpoint());
  for (Rank client = 1; client < comm_.size() && comm_.rank() == keeper; ++client) {
    access->start(desks_.emplace_back(*this, client));
  }
}

void SharedPointer::close() {
  for (Desk& desk : desks_) {
    const Access access(comm_.endpoint(), Access::Purpose::progress);
    desk.close();
  }
  for (const Desk& desk : desks_) {
    messaging::wait_for(comm_.endpoint(), desk, [] { return messaging::Awaited{}; });
  }
}

// A pointer that overflows turns negative, and the access refuses that.
Count SharedPointer::move_by(Count etypes) {
  return std::exchange(value_, static_cast<Count>(static_cast<Bytes>(value_) + static_cast<Bytes>(etypes)));
}

Count SharedPointer::advance(Count etypes) {
  messaging::require_success(comm_.failure_state().collective_failure_cause());
  if (comm_.rank() != keeper) {
    return ask_keeper(etypes);
  }
  const Access access(comm_.endpoint());
  return move_by(etypes);
}

Count SharedPointer::ask_keeper(Count etypes) {
  Count before = 0;
  Destination desk(comm_, keeper, question_tag);
  desk.envelope = envelope_on(comm_, comm_.rank(), question_tag);
  SendOperation question(desk, {&etypes, sizeof etypes});
  ReceiveOperation answer(envelope_on(comm_, keeper, answer_tag), {&before, sizeof before});
  {
    // In one turn, so that each thread gets its own answer.
    const Access access(comm_.endpoint());
    answer.start(access);
    question.start(access);
  }
  const ScopedNudging nudging(comm_.endpoint(), comm_.peers()[keeper].process);
  messaging::wait_until(
      comm_.endpoint(), [&] { return question.is_complete() && answer.is_complete(); },
      [&] { return messaging::Awaited{.peer = comm_.peers()[keeper].process}; });
  messaging::require_success(question.failure_cause());
  answer.check_fit();
  return before;
}

Count SharedPointer::advance_together(Count etypes) {
  std::vector<Bytes> all(comm_.size());
  comm_.collectives().allgather(std::as_bytes(std::span(&etypes, 1)), std::as_writable_bytes(std::span(all)));
  const auto total = static_cast<Count>(std::reduce(all.begin(), all.end()));
  Count first = comm_.rank() == keeper ? advance(total) : 0;
  comm_.collectives().broadcast(std::as_writable_bytes(std::span(&first, 1)), keeper);
  return static_cast<Count>(std::reduce(all.begin(), all.begin() + comm_.rank(), static_cast<Bytes>(first)));
}

void SharedPointer::set(Count etypes) {
  {
    const Access access(comm_.endpoint());
    value_ = etypes;
  }
  comm_.collectives().barrier();
}

}  // namespace ductile::mpi::io
