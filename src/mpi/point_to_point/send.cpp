#include "mpi/point_to_point/send.hpp"

#include "messaging/wait.hpp"
#include "mpi/point_to_point/buffering.hpp"

namespace ductile::mpi {
namespace {

using messaging::Access;
using messaging::SendMode;

class SendRequest final : public Request {
 public:
  SendRequest(Comm& comm, const Destination& destination, const datatype::Buffer& buffer, SendMode mode)
      : Request(&comm), outgoing_(destination, buffer, mode) {}

  void launch() override { outgoing_.start(Access(pool().endpoint())); }
  bool is_complete() const override { return outgoing_.is_complete(); }
  bool is_lost() const override { return outgoing_.failure_cause() != messaging::FailureCause::none; }
  void cancel() override { outgoing_.cancel(Access(pool().endpoint())); }
  messaging::Awaited awaited() const override { return outgoing_.awaited(); }

  void report(Status& status) override {
    messaging::require_success(outgoing_.failure_cause());
    status.cancelled = outgoing_.was_cancelled();
  }

 private:
  SendOperation outgoing_;
};

static_assert(sizeof(SendRequest) <= sizeof(RequestSlot::storage));

/// It is complete as soon as it is launched, and so cannot be cancelled.
class BufferedSendRequest final : public Request {
 public:
  BufferedSendRequest(Comm& comm, const Destination& destination, const datatype::Buffer& buffer)
      : Request(&comm), comm_(comm), destination_(destination), buffer_(buffer), layout_(buffer.layout()) {}

  void launch() override { send_buffered(comm_, destination_, buffer_); }
  bool is_complete() const override { return true; }
  void cancel() override {}

 private:
  Comm& comm_;
  Destination destination_;
  datatype::Buffer buffer_;
  Ref<const datatype::Layout> layout_;
};

template <class R, class... Extras>
inline HandleOf<Request> submit(Persistence persistence, const void* buf, Count count, const Datatype& type,
                                Rank dest, Tag tag, Comm& comm, Extras... extras) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  return comm.requests().submit<R>(persistence, comm, Destination(comm, dest, tag), buffer, extras...);
}

}  // namespace

void send_and_wait(Comm& comm, const Destination& destination, const datatype::Buffer& buffer,
                   SendMode mode) {
  SendOperation outgoing(destination, buffer, mode);
  outgoing.start(Access(comm.endpoint()));
  if (!outgoing.is_complete()) {
    messaging::wait_until(
        comm.endpoint(), [&] { return outgoing.is_complete(); }, [&] { return outgoing.awaited(); });
  }
  messaging::require_success(outgoing.failure_cause());
}

void ssend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  send_and_wait(comm, {comm, dest, tag}, buffer, SendMode::synchronous);
}

void bsend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  send_buffered(comm, {comm, dest, tag}, buffer);
}

[[gnu::flatten]] void isend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag,
                            Comm& comm, HandleOf<Request>& request) {
  const datatype::Buffer buffer = checked_buffer(buf, count, type);
  const Destination destination(comm, dest, tag);
  RequestPool& pool = comm.requests();
  request = try_send_at_once(comm, destination, buffer)
                ? pool.finished()
                : pool.submit<SendRequest>(Persistence::once, comm, destination, buffer, SendMode::standard);
}

void issend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm,
            HandleOf<Request>& request) {
  request = submit<SendRequest>(Persistence::once, buf, count, type, dest, tag, comm, SendMode::synchronous);
}

void ibsend(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm,
            HandleOf<Request>& request) {
  request = submit<BufferedSendRequest>(Persistence::once, buf, count, type, dest, tag, comm);
}

void send_init(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm,
               HandleOf<Request>& request) {
  request =
      submit<SendRequest>(Persistence::persistent, buf, count, type, dest, tag, comm, SendMode::standard);
}

void ssend_init(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm,
                HandleOf<Request>& request) {
  request =
      submit<SendRequest>(Persistence::persistent, buf, count, type, dest, tag, comm, SendMode::synchronous);
}

void bsend_init(const void* buf, Count count, const Datatype& type, Rank dest, Tag tag, Comm& comm,
                HandleOf<Request>& request) {
  request = submit<BufferedSendRequest>(Persistence::persistent, buf, count, type, dest, tag, comm);
}

}  // namespace ductile::mpi
