#include "mpi/point_to_point/receive.hpp"

#include "messaging/wait.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/point_to_point/message.hpp"
#include "mpi/request/completion.hpp"

namespace ductile::mpi {
namespace {

using messaging::Access;

class ReceiveRequest : public Request {
 public:
  /// Only a receive from MPI_MESSAGE_NO_PROC has no communicator.
  ReceiveRequest(Comm* comm, const messaging::Envelope& pattern, const datatype::Buffer& buffer)
      : Request(comm), incoming_(pattern, buffer) {}

  void launch() override { incoming_.start(Access(pool().endpoint())); }
  bool is_complete() const override { return incoming_.is_complete(); }
  bool is_stalled() const override {
    return scope() && incoming_.is_stalled(static_cast<const Comm&>(*scope()));
  }
  bool is_lost() const override { return incoming_.failure_cause() != messaging::FailureCause::none; }
  void cancel() override { incoming_.cancel(Access(pool().endpoint())); }
  bool is_owed_to_peers() const override { return false; }

  void report(Status& status) override {
    status = incoming_.status();
    incoming_.check_fit();
  }

  messaging::Awaited awaited() const override {
    return scope() ? awaited_from(static_cast<const Comm&>(*scope()), incoming_.pattern())
                   : messaging::Awaited{};
  }

 protected:
  ReceiveOperation incoming_;
};

static_assert(sizeof(ReceiveRequest) <= sizeof(RequestSlot::storage));

class MatchedReceiveRequest final : public ReceiveRequest {
 public:
  MatchedReceiveRequest(Message& message, const datatype::Buffer& buffer)
      : ReceiveRequest(message.comm.get(), message.message->envelope, buffer), message_(&message) {}

  void launch() override {
    // This may throw, and the message must then stay with its handle.
    const Access endpoint(pool().endpoint());
    incoming_.start(endpoint, std::move(message_->message));
  }

 private:
  Ref<Message> message_;
};

inline HandleOf<Request> submit(Persistence persistence, void* buf, Count count, const Datatype& type,
                                Rank source, Tag tag, Comm& comm) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  return comm.requests().submit<ReceiveRequest>(persistence, &comm, checked_pattern(comm, source, tag),
                                                buffer);
}

[[gnu::noinline]] void wait_for_any_source(Comm& comm, ReceiveOperation& incoming) {
  const Ref kept(&comm);
  const auto is_over = [&] {
    incoming.abandon_if_stalled(comm);
    return incoming.is_complete();
  };
  messaging::wait_until(comm.endpoint(), is_over, [&] { return awaited_from(comm, incoming.pattern()); });
}

}  // namespace

[[gnu::flatten]] void recv(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm,
                           StatusSink status) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  ReceiveOperation incoming(checked_pattern(comm, source, tag), buffer);
  {
    const Access endpoint(comm.endpoint());
    if (is_peer(comm, source)) {
      comm.remember_peer(endpoint, source, comm.peers()[source]);
    }
    incoming.start(endpoint);
  }
  if (!incoming.is_complete() && source == constant::any_source) {
    wait_for_any_source(comm, incoming);
  } else if (!incoming.is_complete()) {
    // Another thread may free the communicator during the wait.
    const messaging::Awaited awaited = awaited_from(comm, incoming.pattern());
    messaging::wait_until(
        comm.endpoint(), [&] { return incoming.is_complete(); }, [&] { return awaited; });
  }
  status.set(incoming.status());
  incoming.check_fit();
}

[[gnu::flatten]] void irecv(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm,
                            HandleOf<Request>& request) {
  request = submit(Persistence::once, buf, count, type, source, tag, comm);
}

void recv_init(void* buf, Count count, const Datatype& type, Rank source, Tag tag, Comm& comm,
               HandleOf<Request>& request) {
  request = submit(Persistence::persistent, buf, count, type, source, tag, comm);
}

void mrecv(void* buf, Count count, const Datatype& type, HandleOf<Message>& message, StatusSink status) {
  HandleOf<Request> request;
  imrecv(buf, count, type, message, request);
  wait(request, status);
}

void imrecv(void* buf, Count count, const Datatype& type, HandleOf<Message>& message,
            HandleOf<Request>& request) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  if (message.value == constant::message_no_proc) {
    request = main_member().requests().submit<ReceiveRequest>(
        Persistence::once, nullptr, messaging::Envelope{.source = constant::proc_null}, buffer);
    message = {};
    return;
  }
  Message& matched = resolve(message, "message");
  request = matched.comm->requests().submit<MatchedReceiveRequest>(Persistence::once, matched, buffer);
  retire(message, "message");
}

}  // namespace ductile::mpi
