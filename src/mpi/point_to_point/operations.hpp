#pragma once

// One send or one receive on a communicator, checked and ready to start. Every point-to-point call is made of
// these. Each must be complete, or its endpoint have failed, before it is destroyed. It keeps its
// layout, since another thread may free the datatype even during a blocking call.

#include "messaging/access.hpp"
#include "mpi/binding/status.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

static_assert(messaging::any_source == constant::any_source && messaging::any_tag == constant::any_tag);

[[noreturn, gnu::cold]] void fail_bad_rank(const Comm& comm, Rank rank, const char* argument);
[[noreturn, gnu::cold]] void fail_bad_tag(Tag tag, const char* argument);

inline bool is_peer(const Comm& comm, Rank rank) {
  return static_cast<std::uint32_t>(rank) < static_cast<std::uint32_t>(comm.peers().size());
}

/// Where a message goes.
struct Destination {
  Destination(const Comm& comm, Rank dest, Tag tag, const char* tag_name = "tag")
      : envelope{comm.context(), comm.rank(), tag}, rank(dest), is_nobody(!is_peer(comm, dest)) {
    if (is_nobody && dest != constant::proc_null) [[unlikely]] {
      fail_bad_rank(comm, dest, "dest");
    }
    if (tag < 0) [[unlikely]] {
      fail_bad_tag(tag, tag_name);
    }
    if (!is_nobody) [[likely]] {
      address = comm.peers()[dest];
    }
  }

  messaging::Envelope envelope;
  Address address;
  Rank rank;
  bool is_nobody;
};

/// What a receive or probe accepts. Its source may be MPI_PROC_NULL.
inline messaging::Envelope checked_pattern(const Comm& comm, Rank source, Tag tag,
                                           const char* tag_name = "tag") {
  if (!is_peer(comm, source) && source != constant::any_source && source != constant::proc_null)
      [[unlikely]] {
    fail_bad_rank(comm, source, "source");
  }
  if (tag < 0 && tag != constant::any_tag) [[unlikely]] {
    fail_bad_tag(tag, tag_name);
  }
  return {comm.context(), source, tag};
}

messaging::Awaited awaited_from(const Comm& comm, const messaging::Envelope& pattern);

inline constexpr Status status_from_nobody{.source = constant::proc_null};

class SendOperation {
 public:
  SendOperation(const Destination& destination, const datatype::Buffer& buffer,
                messaging::SendMode mode = messaging::SendMode::standard)
      : layout_(buffer.layout()), is_to_nobody_(destination.is_nobody) {
    send_.destination = destination.address;
    send_.envelope = destination.envelope;
    send_.buffer = buffer;
    send_.mode = mode;
  }

  void start(const messaging::Access& endpoint) {
    const bool is_sent =
        is_to_nobody_ || (send_.mode == messaging::SendMode::standard &&
                          endpoint->try_send(send_.destination, send_.envelope, send_.buffer));
    went_through_send_ = !is_sent;
    if (!is_sent) {
      endpoint->start(send_);
    }
  }

  bool is_complete() const { return send_.is_complete(); }
  void cancel(const messaging::Access& endpoint) {
    endpoint->cancel(send_);
    // Programs expect a send to themselves to be cancelled at once.
    while (!is_complete() && send_.destination.process == endpoint->address().process &&
           endpoint->progress()) {
    }
  }
  void abandon(messaging::Endpoint& endpoint, messaging::FailureCause cause) {
    endpoint.abandon(send_, cause);
  }
  /// Has the task advanced when this completes.
  void tell(messaging::Task& task) { send_.task = &task; }
  /// None until it is complete.
  messaging::FailureCause failure_cause() const {
    return went_through_send_ && is_complete() ? send_.failure_cause() : messaging::FailureCause::none;
  }
  bool was_cancelled() const { return went_through_send_ && send_.was_cancelled(); }
  messaging::Awaited awaited() const { return {send_.destination.process, send_.envelope.tag}; }

 private:
  messaging::Send send_;
  Ref<const datatype::Layout> layout_;
  bool is_to_nobody_;
  /// If false, the message left at once, and `send_` still holds the results of an earlier start.
  bool went_through_send_ = false;
};

class ReceiveOperation {
 public:
  ReceiveOperation(const messaging::Envelope& pattern, const datatype::Buffer& buffer)
      : layout_(buffer.layout()) {
    receive_.envelope = pattern;
    receive_.buffer = buffer;
  }

  void start(const messaging::Access& endpoint) {
    if (!is_from_nobody()) [[likely]] {
      endpoint->start(receive_);
    }
  }

  void start(const messaging::Access& endpoint, std::unique_ptr<messaging::UnexpectedMessage> message) {
    endpoint->start(receive_, std::move(message));
  }

  bool is_complete() const { return receive_.is_complete(); }
  void cancel(const messaging::Access& endpoint) { endpoint->cancel(receive_); }
  void abandon(messaging::Endpoint& endpoint, messaging::FailureCause cause) {
    endpoint.abandon(receive_, cause);
  }
  void tell(messaging::Task& task) { receive_.task = &task; }
  /// None until it is complete.
  messaging::FailureCause failure_cause() const {
    return is_complete() ? receive_.failure_cause() : messaging::FailureCause::none;
  }

  /// Whether it has a wildcard, has matched nothing, and a sender has failed without being acknowledged.
  bool is_stalled(const Comm& comm) const {
    return receive_.envelope.source == constant::any_source &&
           comm.failure_state().has_unacknowledged_failure() && is_unmatched(comm);
  }
  /// A blocking call cannot leave such a receive pending.
  void abandon_if_stalled(const Comm& comm);

  const messaging::Envelope& pattern() const { return receive_.envelope; }

  Status status() const {
    if (is_from_nobody()) [[unlikely]] {
      return status_from_nobody;
    }
    return {.source = receive_.matched().source,
            .tag = receive_.matched().tag,
            .bytes = static_cast<Count>(receive_.stored_size()),
            .cancelled = receive_.was_cancelled()};
  }

  /// Fails if it was lost, or the message was too long for the buffer, or of a type that cannot be the
  /// buffer's.
  void check_fit() const {
    if (receive_.is_truncated() || receive_.failure_cause() != messaging::FailureCause::none ||
        !receive_.buffer.is_contiguous()) [[unlikely]] {
      check_unusual_fit();
    }
  }

 private:
  bool is_from_nobody() const { return receive_.envelope.source == constant::proc_null; }
  bool is_unmatched(const Comm& comm) const;
  void check_unusual_fit() const;

  messaging::Receive receive_;
  Ref<const datatype::Layout> layout_;
};

}  // namespace ductile::mpi
