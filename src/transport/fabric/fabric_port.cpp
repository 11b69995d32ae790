#include "transport/fabric/fabric_port.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <sys/timerfd.h>

#include "base/error_of.hpp"

namespace ductile::transport::fabric {
namespace {

constexpr std::size_t receives = 128;
constexpr std::size_t most_packets_in_use = 128;
constexpr std::size_t most_reads = 16;

}  // namespace

FabricPort::FabricPort(PortOwner& owner, const Library& library, const fi_info& offer, MappingWatch* watch)
    : owner_(owner),
      domain_(library, offer),
      sources_(domain_, FI_REMOTE_READ, watch),
      destinations_(domain_, FI_READ, watch) {}

void FabricPort::start(fid_ep& receiver, fid& listener, fid* events) {
  receiver_ = &receiver;
  std::size_t size = address_.bytes.size();
  domain_.library().check(fi_getname(&listener, address_.bytes.data(), &size), "name an endpoint");
  address_.size = size;
  if (const auto name = read_record<sockaddr_in>(address_.bytes);
      name && domain_.info().addr_format == FI_SOCKADDR_IN) {
    guard_.emplace(*name);
  }
  for (fid* queue : {domain_.queue_to_wait_for(), events}) {
    if (queue != nullptr) {
      queues_.push_back(queue);
      readiness_.push_back(domain_.readiness_of(*queue));
    }
  }
  readiness_.emplace_back(os::check(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer"));
  while (unposted_.size() < receives) {
    unposted_.push_back(&packets_.take(WorkRequest::Purpose::receive, receiver_));
  }
  // If memory is short, that should show now, while another network can still take over.
  packets_.give_back(packets_.take(WorkRequest::Purpose::send, receiver_));
  post_receives();
}

void FabricPort::prepare_to_close() {
  // ofi_rxm crashes on a completion that it finds while it closes.
  error_of([this] { read_completions(); });
  sources_.clear();
  destinations_.clear();
  if (domain_.binds_regions()) {
    packets_.close_regions();
  }
}

void FabricPort::drop_silent_clients() {
  if (guard_) {
    guard_->drop_silent_clients(connections_.size());
  }
}

// Requests.

WorkRequest* FabricPort::take_packet(FabricConnection& connection) {
  if (!packets_.has_free_packet()) {
    read_completions();
  }
  if (!packets_.has_free_packet() && packets_in_use_ > 0) {
    // Cached registrations may have used up what can be locked.
    if (packets_in_use_ >= most_packets_in_use ||
        error_of([&] { packets_.give_back(packets_.take({}, receiver_)); })) {
      return nullptr;
    }
  }
  WorkRequest& packet = packets_.take(WorkRequest::Purpose::send, receiver_);
  packet.connection = &connection;
  ++packets_in_use_;
  return &packet;
}

void FabricPort::give_back(WorkRequest& packet) {
  packets_in_use_ -= packet.connection != nullptr ? 1 : 0;
  packets_.give_back(packet);
}

void FabricPort::remove(FabricConnection& connection, std::size_t sends_in_flight) {
  connections_.erase(connection.key());
  // A send to a dead peer may never complete. Its packet is then lost, and the pool grows by another.
  for (auto packet = packets_.all().begin(); sends_in_flight > 0 && packet != packets_.all().end();
       ++packet) {
    if (packet->connection == &connection) {
      packet->connection = nullptr;
      --packets_in_use_;
    }
  }
}

bool FabricPort::has_room_for_read() const {
  return reads_under_way_ < most_reads;
}

WorkRequest& FabricPort::begin_read(FabricConnection& connection) {
  ++reads_under_way_;
  return reads_.emplace_front(WorkRequest{.purpose = WorkRequest::Purpose::read, .connection = &connection});
}

void FabricPort::abandon_read(WorkRequest& read) {
  reads_under_way_ -= std::exchange(read.connection, nullptr) != nullptr ? 1 : 0;
}

void FabricPort::end_read(WorkRequest& read) {
  abandon_read(read);
  reads_.remove_if([&](const WorkRequest& one) { return &one == &read; });
}

void FabricPort::post_receives() {
  for (; !unposted_.empty(); unposted_.pop_back()) {
    WorkRequest& packet = *unposted_.back();
    const ssize_t result = fi_recv(receiver_, packet.room.data(), packet.room.size(), packet.descriptor,
                                   FI_ADDR_UNSPEC, &packet);
    if (result == -FI_EAGAIN) {
      return;
    }
    domain_.library().check(result, "post a receive");
  }
}

// Completions.

void FabricPort::read_completions() {
  domain_.read_completions([this](void* context, Bytes size, int error) {
    on_completion(*static_cast<WorkRequest*>(context), size, error);
  });
}

void FabricPort::on_completion(WorkRequest& work, Bytes size, int error) {
  FabricConnection* const connection = work.connection;
  if (work.purpose == WorkRequest::Purpose::receive) {
    work.size = std::min(size, work.room.size());
    arrived_.push_back(&work);
  } else if (work.purpose == WorkRequest::Purpose::send) {
    give_back(work);
    if (connection != nullptr) {
      connection->note_sent(error);
    }
  } else {
    end_read(work);
    if (connection != nullptr) {
      connection->note_read(error);
      finished_reads_.push_back(connection->key());
    }
  }
}

void FabricPort::take_arrived(const WorkRequest& packet) {
  const std::span<const std::byte> bytes = packet.room.first(packet.size);
  const auto header = read_record<PacketHeader>(bytes);
  if (header && header->key == CallKey::none) {
    on_keyless_packet(bytes.subspan(sizeof *header));
  } else if (const auto found = header ? connections_.find(header->key) : connections_.end();
             found != connections_.end()) {
    found->second->on_packet(header->sequence, bytes.subspan(sizeof *header));
  }
}

void FabricPort::poll(bool /*is_thorough*/) {
  read_completions();
  // Answering a packet may read more completions. No receive is posted again within the loop, so it ends.
  while (!arrived_.empty() || !finished_reads_.empty()) {
    for (const CallKey key : std::exchange(finished_reads_, {})) {
      if (const auto found = connections_.find(key); found != connections_.end()) {
        found->second->finish_read();
      }
    }
    if (!arrived_.empty()) {
      WorkRequest& packet = *unposted_.emplace_back(arrived_.front());
      arrived_.pop_front();
      take_arrived(packet);
    }
  }
  post_receives();
  sources_.drop_stale();
  destinations_.drop_stale();
}

bool FabricPort::try_prepare_to_sleep() {
  // Some providers repeat lost packets only when they are polled, and cxi may miss a wake-up.
  const os::Nanoseconds longest =
      domain_.queue_to_wait_for() != nullptr ? 100 * os::millisecond : os::millisecond;
  const itimerspec time{.it_value = {.tv_nsec = longest}};
  ::timerfd_settime(readiness_.back().get(), 0, &time, nullptr);
  // After a short read the tcp provider goes by errno.
  errno = 0;
  return arrived_.empty() && finished_reads_.empty() &&
         (queues_.empty() ||
          fi_trywait(&domain_.fabric(), queues_.data(), static_cast<int>(queues_.size())) == FI_SUCCESS);
}

}  // namespace ductile::transport::fabric
