#include "mpi/point_to_point/exchange.hpp"

#include <algorithm>
#include <optional>

#include "messaging/wait.hpp"
#include "mpi/point_to_point/operations.hpp"
#include "mpi/send_buffer/packed_copy.hpp"

namespace ductile::mpi {
namespace {

using datatype::Buffer;
using messaging::Access;

struct Partners {
  Partners(const Comm& comm, Rank dest, Tag sendtag, Rank source, Tag recvtag)
      : destination(comm, dest, sendtag, "sendtag"),
        pattern(checked_pattern(comm, source, recvtag, "recvtag")) {}

  Destination destination;
  messaging::Envelope pattern;
};

class Exchange {
 public:
  Exchange(const Comm& comm, const Partners& partners, const Buffer& sent, const Buffer& received)
      : comm_(comm), outgoing_(partners.destination, sent), incoming_(partners.pattern, received) {}

  /// For one buffer that is both sent and replaced.
  Exchange(const Comm& comm, const Partners& partners, const Buffer& replaced)
      : comm_(comm),
        copy_(replaced),
        outgoing_(partners.destination, copy_->buffer()),
        incoming_(partners.pattern, replaced) {}

  void start(const Access& endpoint) {
    incoming_.start(endpoint);
    outgoing_.start(endpoint);
  }

  void tell(messaging::Task& task) {
    incoming_.tell(task);
    outgoing_.tell(task);
  }

  bool is_complete() const { return incoming_.is_complete() && outgoing_.is_complete(); }
  bool is_stalled() const { return incoming_.is_stalled(comm_); }
  messaging::FailureCause failure_cause() const {
    return std::max(incoming_.failure_cause(), outgoing_.failure_cause());
  }

  /// Once one half is lost, the other's partner may never come. It needs access to the endpoint.
  bool settle() {
    if (const messaging::FailureCause lost = failure_cause();
        lost != messaging::FailureCause::none && !comm_.endpoint().has_failed()) {
      incoming_.abandon(comm_.endpoint(), lost);
      outgoing_.abandon(comm_.endpoint(), lost);
    }
    return is_complete();
  }

  void report(Status& status) const {
    status = incoming_.status();
    messaging::require_success(outgoing_.failure_cause());
    incoming_.check_fit();
  }

  messaging::Awaited awaited() const {
    return incoming_.is_complete() ? outgoing_.awaited() : awaited_from(comm_, incoming_.pattern());
  }

  void run(StatusSink status) {
    start(Access(comm_.endpoint()));
    if (!is_complete()) {
      const Ref kept(&comm_);
      const auto is_over = [this] {
        incoming_.abandon_if_stalled(comm_);
        if (failure_cause() != messaging::FailureCause::none) [[unlikely]] {
          const Access endpoint(comm_.endpoint(), Access::Purpose::upkeep);
          settle();
        }
        return is_complete();
      };
      messaging::wait_until(comm_.endpoint(), is_over, [this] { return awaited(); });
    }
    status.set(incoming_.status());
    messaging::require_success(outgoing_.failure_cause());
    incoming_.check_fit();
  }

 private:
  const Comm& comm_;
  std::optional<PackedCopy> copy_;
  SendOperation outgoing_;
  ReceiveOperation incoming_;
};

/// Calls Exchange::settle for a nonblocking exchange, for which no call may be waiting.
struct ExchangeTask final : messaging::Task {
  explicit ExchangeTask(Exchange& settled) : exchange(settled) {}

  bool advance() override { return exchange.settle(); }

  Exchange& exchange;
};

class ExchangeRequest final : public Request {
 public:
  template <class... Buffers>
  ExchangeRequest(Comm& comm, const Partners& partners, const Buffers&... buffers)
      : Request(&comm), exchange_(comm, partners, buffers...) {}

  void launch() override {
    const Access endpoint(pool().endpoint());
    exchange_.start(endpoint);
    exchange_.tell(task_);
    endpoint->start(task_);
  }

  bool is_complete() const override { return task_.is_complete(); }
  bool is_stalled() const override { return exchange_.is_stalled(); }
  bool is_lost() const override {
    return is_complete() && exchange_.failure_cause() != messaging::FailureCause::none;
  }
  messaging::Awaited awaited() const override { return exchange_.awaited(); }
  void report(Status& status) override { exchange_.report(status); }

 private:
  Exchange exchange_;
  ExchangeTask task_{exchange_};
};

}  // namespace

void sendrecv(const void* sendbuf, Count sendcount, const Datatype& sendtype, Rank dest, Tag sendtag,
              void* recvbuf, Count recvcount, const Datatype& recvtype, Rank source, Tag recvtag, Comm& comm,
              StatusSink status) {
  Exchange(comm, {comm, dest, sendtag, source, recvtag},
           checked_buffer(sendbuf, sendcount, sendtype, send_names),
           checked_buffer(recvbuf, recvcount, recvtype, receive_names))
      .run(status);
}

void isendrecv(const void* sendbuf, Count sendcount, const Datatype& sendtype, Rank dest, Tag sendtag,
               void* recvbuf, Count recvcount, const Datatype& recvtype, Rank source, Tag recvtag, Comm& comm,
               HandleOf<Request>& request) {
  request = comm.requests().submit<ExchangeRequest>(
      Persistence::once, comm, Partners(comm, dest, sendtag, source, recvtag),
      checked_buffer(sendbuf, sendcount, sendtype, send_names),
      checked_buffer(recvbuf, recvcount, recvtype, receive_names));
}

void sendrecv_replace(void* buf, Count count, const Datatype& type, Rank dest, Tag sendtag, Rank source,
                      Tag recvtag, Comm& comm, StatusSink status) {
  Exchange(comm, {comm, dest, sendtag, source, recvtag}, checked_buffer(buf, count, type)).run(status);
}

void isendrecv_replace(void* buf, Count count, const Datatype& type, Rank dest, Tag sendtag, Rank source,
                       Tag recvtag, Comm& comm, HandleOf<Request>& request) {
  request = comm.requests().submit<ExchangeRequest>(Persistence::once, comm,
                                                    Partners(comm, dest, sendtag, source, recvtag),
                                                    checked_buffer(buf, count, type));
}

}  // namespace ductile::mpi
