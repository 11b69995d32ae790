#include "transport/fabric/domain.hpp"

#include <fcntl.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <cerrno>

#include "base/error.hpp"
#include "os/system_error.hpp"
#include "transport/fabric/connection.hpp"
#include "transport/fabric/format.hpp"

namespace ductile::transport::fabric {
namespace {

/// A hardware queue cannot grow. This size has room for every work request of 4,096 connections.
constexpr std::size_t fixed_queue_size = std::size_t{4096} * 2 * Connection::most_batches;

/// Null for the listener.
Connection* connection_of(const fid* object) {
  return object != nullptr && object->fclass == FI_CLASS_EP ? static_cast<Connection*>(object->context)
                                                            : nullptr;
}

}  // namespace

Domain::Domain(const Provider& provider)
    : provider_(provider), info_(provider.copy_info()), fabric_(provider.open_fabric()) {
  fi_eq_attr event_attributes{.wait_obj = FI_WAIT_FD};
  fid_eq* events = nullptr;
  provider_.check(fi_eq_open(fabric_.get(), &event_attributes, &events, nullptr), "open an event queue");
  events_.reset(events);
  fid_domain* domain = nullptr;
  provider_.check(fi_domain(fabric_.get(), info_.get(), &domain, nullptr), "open a domain");
  domain_.reset(domain);
  fi_cq_attr attributes{.size = provider.registers_memory() ? fixed_queue_size : 0,
                        .format = FI_CQ_FORMAT_MSG,
                        .wait_obj = FI_WAIT_FD};
  fid_cq* completions = nullptr;
  provider_.check(fi_cq_open(domain, &attributes, &completions, nullptr), "open a completion queue");
  completions_.reset(completions);
  readiness_ = {readiness_of(completions->fid), readiness_of(events->fid)};
}

os::Descriptor Domain::readiness_of(fid& queue) const {
  int descriptor = -1;
  provider_.check(fi_control(&queue, FI_GETWAIT, &descriptor), "wait on a queue");
  return os::Descriptor(os::check(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "watch a queue of libfabric"));
}

const sockaddr_in& Domain::listener() {
  if (!listener_) {
    listen();
  }
  return listener_address_;
}

void Domain::listen() {
  fid_pep* listener = nullptr;
  provider_.check(fi_passive_ep(fabric_.get(), info_.get(), &listener, nullptr), "make a listener");
  listener_.reset(listener);
  std::size_t room = 0;
  std::size_t size = sizeof room;
  provider_.check(fi_getopt(&listener->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &room, &size),
                  "send a key with a connection request");
  if (room < sizeof(ConnectRequest)) {
    fail(ErrorClass::other,
         "libfabric's provider sends {} bytes with a connection request, and a key needs {}", room,
         sizeof(ConnectRequest));
  }
  provider_.check(fi_pep_bind(listener, &events_->fid, 0), "bind a listener");
  provider_.check(fi_listen(listener), "listen");
  size = sizeof listener_address_;
  provider_.check(fi_getname(&listener->fid, &listener_address_, &size), "name its listener");
  guard_.emplace(listener_address_);
}

Owned<fid_ep> Domain::open_endpoint(fi_info& info, Connection& owner) {
  fid_ep* endpoint = nullptr;
  provider_.check(fi_endpoint(domain_.get(), &info, &endpoint, &owner), "make a connection");
  Owned<fid_ep> owned(endpoint);
  provider_.check(fi_ep_bind(endpoint, &events_->fid, 0), "bind a connection");
  provider_.check(fi_ep_bind(endpoint, &completions_->fid, FI_TRANSMIT | FI_RECV), "bind a connection");
  provider_.check(fi_enable(endpoint), "enable a connection");
  return owned;
}

Owned<fid_mr> Domain::register_memory(std::span<std::byte> memory) {
  fid_mr* region = nullptr;
  provider_.check(fi_mr_reg(domain_.get(), memory.data(), memory.size(), FI_SEND | FI_RECV, 0,
                            ++registrations_, 0, &region, nullptr),
                  "register memory");
  return Owned<fid_mr>(region);
}

void Domain::read_completions() {
  std::array<fi_cq_msg_entry, 16> entries{};
  while (true) {
    const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN || count == -FI_EINTR) {
      return;
    }
    has_activity_ = true;
    if (count == -FI_EAVAIL) {
      read_failed_completion();
      continue;
    }
    provider_.check(count, "read its completion queue");
    for (const fi_cq_msg_entry& entry : std::span(entries).first(count)) {
      WorkRequest& work = *static_cast<WorkRequest*>(entry.op_context);
      work.connection->note_completion(work, entry.len);
    }
    if (count < std::ssize(entries)) {
      return;
    }
  }
}

void Domain::read_failed_completion() {
  fi_cq_err_entry entry{};
  provider_.check(fi_cq_readerr(completions_.get(), &entry, 0), "read its completion queue");
  if (const auto* work = static_cast<WorkRequest*>(entry.op_context)) {
    work->connection->note_failure(entry.err == FI_ECANCELED ? FI_ECONNRESET : entry.err);
  }
}

void Domain::read_events(AcceptHandler try_accept) {
  // Each reading takes a handshake one step further, and most steps make no event. The readings are limited,
  // since clients from outside the job may make many events.
  constexpr int most_readings = 64;
  int spare_readings = 2;
  for (int reading = 0; reading < most_readings; ++reading) {
    if (!read_event(try_accept) && spare_readings-- == 0) {
      return;
    }
  }
}

void Domain::drop_silent_clients(std::size_t expected) {
  if (guard_) {
    guard_->drop_silent_clients(expected);
  }
}

bool Domain::read_event(AcceptHandler try_accept) {
  constexpr std::size_t most_data = 256;
  alignas(fi_eq_cm_entry) std::array<std::byte, sizeof(fi_eq_cm_entry) + most_data> room{};
  std::uint32_t event = 0;
  // After a short read the tcp provider goes by errno. With a stale value it would never close the socket of
  // a client that has hung up.
  errno = 0;
  const ssize_t size = fi_eq_read(events_.get(), &event, room.data(), room.size(), 0);
  if (size == -FI_EAGAIN || size == -FI_EINTR) {
    return false;
  }
  if (size == -FI_EAVAIL) {
    read_failed_event();
    return true;
  }
  provider_.check(size, "read its event queue");
  const auto& entry = *reinterpret_cast<const fi_eq_cm_entry*>(room.data());
  const auto data = std::span(room).first(std::max<std::size_t>(size, sizeof entry)).subspan(sizeof entry);
  if (event == FI_CONNREQ) {
    const OwnedInfo request = provider_.adopt(entry.info);
    if (!try_accept(*request, data)) {
      fi_reject(listener_.get(), request->handle, nullptr, 0);
    }
  } else if (Connection* connection = connection_of(entry.fid)) {
    has_activity_ = true;
    if (event == FI_CONNECTED) {
      connection->note_connected(data);
    } else if (event == FI_SHUTDOWN) {
      connection->note_failure(FI_ECONNRESET);
    }
  }
  return true;
}

void Domain::read_failed_event() {
  fi_eq_err_entry entry{};
  provider_.check(fi_eq_readerr(events_.get(), &entry, 0), "read its event queue");
  if (Connection* connection = connection_of(entry.fid)) {
    has_activity_ = true;
    connection->note_failure(entry.err);
  }
}

bool Domain::try_prepare_to_sleep() {
  std::array queues{&completions_->fid, &events_->fid};
  errno = 0;
  return !has_activity_ && fi_trywait(fabric_.get(), queues.data(), queues.size()) == FI_SUCCESS;
}

}  // namespace ductile::transport::fabric
