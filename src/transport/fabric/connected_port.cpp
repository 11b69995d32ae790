#include "transport/fabric/connected_port.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/error_of.hpp"

namespace ductile::transport::fabric {
namespace {

/// The private data of a connection request, for which InfiniBand has 56 bytes.
struct Request {
  Greeting greeting;
  CallKey key{};
};

/// Each endpoint's queue is pinned, so it is only as long as a connection can fill.
constexpr std::size_t requests_per_endpoint = 32;

}  // namespace

class ConnectedPort::Link final : public FabricConnection {
 public:
  Link(ConnectionOwner& owner, ConnectedPort& port, CallKey key, fi_info& info)
      : FabricConnection(owner, port, key), port_(port) {
    info.tx_attr->size = std::min(info.tx_attr->size, requests_per_endpoint);
    info.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    const auto error = error_of([&] {
      endpoint_ = port.domain().open_endpoint(info, nullptr, {&port.events_->fid, &port.receives_->fid});
    });
    error ? note_failure(error->what()) : void(port.links_[&endpoint_->fid] = this);
  }

  ~Link() override { port_.links_.erase(endpoint_ ? &endpoint_->fid : nullptr); }

  /// Null if the link has failed from the start.
  fid_ep* endpoint() const { return endpoint_.get(); }

  void note_connected() {
    target_.endpoint = endpoint_.get();
    note_news();
  }

  void note_result(std::int64_t result) {
    if (result != 0) {
      note_failure(port_.domain().library().describe(result));
    }
  }

 private:
  Target target_for_reads() override { return target_; }

  ConnectedPort& port_;
  Owned<fid_ep> endpoint_;
};

ConnectedPort::ConnectedPort(PortOwner& owner, const Library& library, const fi_info& offer,
                             MappingWatch* watch)
    : FabricPort(owner, library, offer, watch) {
  fi_eq_attr attributes{.wait_obj = FI_WAIT_FD};
  fid_eq* events = nullptr;
  library.check(fi_eq_open(&domain().fabric(), &attributes, &events, nullptr), "open an event queue");
  events_.reset(events);
  fid_ep* receives = nullptr;
  library.check(fi_srx_context(&domain().domain(), domain().info().rx_attr, &receives, nullptr),
                "share receives");
  receives_.reset(receives);
  fid_pep* listener = nullptr;
  library.check(fi_passive_ep(&domain().fabric(), &domain().info(), &listener, nullptr), "make a listener");
  listener_.reset(listener);
  library.check(fi_pep_bind(listener, &events_->fid, 0), "bind a listener");
  library.check(fi_listen(listener), "listen");
  start(*receives_, listener->fid, &events_->fid);
  if (uses_sockets()) {
    most_connections_ = std::clamp<std::size_t>(descriptors_for_connections(), 2, most_connections_);
  }
}

std::unique_ptr<Connection> ConnectedPort::call(ConnectionOwner& owner, const PortAddress& callee,
                                                const Greeting& greeting) {
  // verbs finds its route when the endpoint is made. libfabric frees the address with the rest.
  const OwnedInfo info = domain().library().copy(&domain().info());
  info->dest_addrlen = std::min(callee.size, callee.bytes.size());
  info->dest_addr = std::malloc(info->dest_addrlen);
  if (info->dest_addr == nullptr) {
    throw std::bad_alloc();
  }
  std::memcpy(info->dest_addr, callee.bytes.data(), info->dest_addrlen);
  const Request request{greeting, make_key()};
  auto link = std::make_unique<Link>(owner, *this, request.key, *info);
  if (link->endpoint() != nullptr) {
    link->note_result(fi_connect(link->endpoint(), callee.bytes.data(), &request, sizeof request));
  }
  return link;
}

void ConnectedPort::on_request(fi_info& request, std::span<const std::byte> data) {
  bool is_taken = false;
  if (const auto contents = read_record<Request>(data); contents && !connections().contains(contents->key)) {
    owner().on_call(*this, contents->greeting, [&](ConnectionOwner& owner) -> std::unique_ptr<Connection> {
      auto link = std::make_unique<Link>(owner, *this, contents->key, request);
      if ((is_taken = link->endpoint() != nullptr)) {
        link->note_result(fi_accept(link->endpoint(), nullptr, 0));
      }
      return link;
    });
  }
  if (!is_taken) {
    fi_reject(listener_.get(), request.handle, nullptr, 0);
  }
}

ConnectedPort::Link* ConnectedPort::find_link(const fid* endpoint) const {
  const auto found = links_.find(endpoint);
  return found != links_.end() ? found->second : nullptr;
}

bool ConnectedPort::read_event() {
  constexpr std::size_t most_data = 256;
  alignas(fi_eq_cm_entry) std::array<std::byte, sizeof(fi_eq_cm_entry) + most_data> room{};
  std::uint32_t event = 0;
  // With a stale errno, the tcp provider would never close the socket of a client that has hung up.
  errno = 0;
  const ssize_t size = fi_eq_read(events_.get(), &event, room.data(), room.size(), 0);
  if (size == -FI_EAGAIN || size == -FI_EINTR) {
    return false;
  }
  if (fi_eq_err_entry failure{}; size == -FI_EAVAIL) {
    domain().library().check(fi_eq_readerr(events_.get(), &failure, 0), "read its event queue");
    if (Link* link = find_link(failure.fid)) {
      link->note_result(failure.err != 0 ? failure.err : FI_EIO);
    }
    return true;
  }
  domain().library().check(size, "read its event queue");
  const auto& entry = *reinterpret_cast<const fi_eq_cm_entry*>(room.data());
  if (event == FI_CONNREQ) {
    on_request(*domain().library().adopt(entry.info),
               std::span(room).first(std::max<std::size_t>(size, sizeof entry)).subspan(sizeof entry));
  } else if (Link* link = find_link(entry.fid)) {
    event == FI_CONNECTED ? link->note_connected()
                          : link->note_result(event == FI_SHUTDOWN ? FI_ECONNRESET : 0);
  }
  return true;
}

void ConnectedPort::poll(bool is_thorough) {
  // Outside a handshake the only events are closed connections and calls, whose callers nudge.
  constexpr os::Nanoseconds event_interval = os::millisecond;
  // Each reading takes a handshake one step further, and most steps make no event. The readings are limited,
  // since clients from outside the job may make many events.
  constexpr int most_readings = 64;
  if (const os::Nanoseconds now = os::now(); is_thorough || now >= next_events_) {
    int spare_readings = 2;
    for (int reading = 0; reading < most_readings && (read_event() || spare_readings-- > 0); ++reading) {
    }
    drop_silent_clients();
    next_events_ = now + event_interval;
  }
  FabricPort::poll(is_thorough);
}

}  // namespace ductile::transport::fabric
