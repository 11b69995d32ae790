#include "mpi/file/shared_pointer.hpp"

#include <algorithm>
#include <numeric>

#include "messaging/wait.hpp"
#include "mpi/job/nudge_timer.hpp"
#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi::io {
namespace {

using messaging::Access;

constexpr Rank owner = 0;

/// After any member's failure the owner may close the file alone, and would never answer. So the pointer's
/// messages use Plane::side_alone, on which any member's failure ends them, as it ends a collective. An
/// intracommunicator has no other use for that plane.
ContextId pointer_context(const Comm& comm) {
  return messaging::on_plane(comm.context(), messaging::Plane::side_alone);
}

messaging::Envelope answer_envelope(const Comm& comm) {
  return {pointer_context(comm), owner, 0};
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

SharedPointer::Server::Server(Comm& comm)
    : ActiveMessageHandler(comm.endpoint(), pointer_context(comm),
                           std::as_writable_bytes(std::span(&requested_etypes_, 1))),
      comm_(comm) {
  answer_.task = this;
  answer_.envelope = answer_envelope(comm);
  answer_.buffer = {&answered_position_, sizeof answered_position_};
}

bool SharedPointer::Server::try_handle(Rank sender, std::span<const std::byte> /*payload*/) {
  answered_position_ = move_by(requested_etypes_);
  answer_.destination = comm_.peers()[sender];
  comm_.endpoint().start(answer_);
  return true;
}

// A pointer that overflows turns negative, and the access refuses that.
Count SharedPointer::Server::move_by(Count etypes) {
  return std::exchange(position,
                       static_cast<Count>(static_cast<Bytes>(position) + static_cast<Bytes>(etypes)));
}

void SharedPointer::open() {
  const Access access(comm_.endpoint());
  if (comm_.rank() == owner) {
    server_.open();
  }
}

void SharedPointer::close() {
  if (comm_.rank() == owner) {
    {
      const Access access(comm_.endpoint(), Access::Purpose::progress);
      server_.close();
    }
    messaging::wait_for(comm_.endpoint(), server_, [] { return messaging::Awaited{}; });
  }
}

Count SharedPointer::advance(Count etypes) {
  messaging::require_success(comm_.failure_state().collective_failure_cause());
  if (comm_.rank() != owner) {
    return ask_owner(etypes);
  }
  const Access access(comm_.endpoint());
  return server_.move_by(etypes);
}

Count SharedPointer::ask_owner(Count etypes) {
  Count before = 0;
  Destination server(comm_, owner, 0);
  server.envelope = messaging::active_envelope(pointer_context(comm_), comm_.rank());
  SendOperation question(server, {&etypes, sizeof etypes});
  ReceiveOperation answer(answer_envelope(comm_), {&before, sizeof before});
  {
    // Both start under one Access, so that each thread gets its own answer.
    const Access access(comm_.endpoint());
    answer.start(access);
    question.start(access);
  }
  const ScopedNudging nudging(comm_.endpoint(), comm_.peers()[owner].process);
  messaging::wait_until(
      comm_.endpoint(), [&] { return question.is_complete() && answer.is_complete(); },
      [&] { return messaging::Awaited{.peer = comm_.peers()[owner].process}; });
  messaging::require_success(question.failure_cause());
  answer.check_fit();
  return before;
}

Count SharedPointer::advance_together(Count etypes) {
  std::vector<Bytes> all(comm_.size());
  comm_.collectives().allgather(std::as_bytes(std::span(&etypes, 1)), std::as_writable_bytes(std::span(all)));
  const auto total = static_cast<Count>(std::reduce(all.begin(), all.end()));
  Count first = comm_.rank() == owner ? advance(total) : 0;
  comm_.collectives().broadcast(std::as_writable_bytes(std::span(&first, 1)), owner);
  return static_cast<Count>(std::reduce(all.begin(), all.begin() + comm_.rank(), static_cast<Bytes>(first)));
}

void SharedPointer::set(Count etypes) {
  {
    const Access access(comm_.endpoint());
    server_.position = etypes;
  }
  comm_.collectives().barrier();
}

}  // namespace ductile::mpi::io
