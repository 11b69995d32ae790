#include "mpi/send_buffer/send_buffer.hpp"

#include <algorithm>

#include "messaging/wait.hpp"
#include "mpi/send_buffer/packed_copy.hpp"

namespace ductile::mpi {

class SendBuffer::Parcel {
 public:
  Parcel(messaging::Endpoint& from, const datatype::Buffer& buffer) : endpoint(from), copy(buffer) {
    send.buffer = copy.buffer();
  }

  messaging::Endpoint& endpoint;
  PackedCopy copy;
  messaging::Send send;
};

bool SendBuffer::is_attached() const {
  const std::lock_guard lock(mutex_);
  return space_.has_value();
}

void SendBuffer::attach(const Space& space) {
  const std::lock_guard lock(mutex_);
  if (space_) {
    fail(ErrorClass::buffer, "a buffer is already attached; detach it first");
  }
  space_ = space;
}

std::optional<SendBuffer::Space> SendBuffer::detach() {
  flush();
  const std::lock_guard lock(mutex_);
  forget_sent();
  return std::exchange(space_, std::nullopt);
}

void SendBuffer::send(messaging::Endpoint& endpoint, Address destination, const messaging::Envelope& envelope,
                      const datatype::Buffer& buffer) {
  // A program that only sends makes no other call that would move the earlier messages along.
  messaging::Access(endpoint)->progress();
  const std::lock_guard lock(mutex_);
  make_room(buffer.size());
  messaging::Send& send = parcels_.emplace_back(std::make_shared<Parcel>(endpoint, buffer))->send;
  used_ += buffer.size();
  send.destination = destination;
  send.envelope = envelope;
  const messaging::Access access(endpoint);
  if (!access->try_send(destination, envelope, send.buffer)) {
    access->start(send);
  }
  if (send.is_complete()) {
    messaging::require_success(send.failure_cause());
  }
}

void SendBuffer::make_room(Bytes size) {
  if (!space_) {
    fail(ErrorClass::buffer, "no buffer is attached for a message of {} bytes; call MPI_Buffer_attach first",
         size);
  }
  const auto fits = [&] { return !space_->size || size <= *space_->size - used_; };
  if (!fits() || parcels_.size() >= parcels_at_next_sweep_) {
    forget_sent();
  }
  if (!fits()) {
    fail(ErrorClass::buffer, "the message has {} bytes, and only {} of the attached buffer's {} are free",
         size, *space_->size - used_, *space_->size);
  }
}

void SendBuffer::forget_sent() {
  std::erase_if(parcels_, [this](const auto& parcel) {
    const bool is_sent = parcel->send.is_complete();
    used_ -= is_sent ? parcel->copy.buffer().size() : 0;
    return is_sent;
  });
  parcels_at_next_sweep_ = 2 * parcels_.size();
}

SendBuffer::Parcels SendBuffer::parcels() const {
  const std::lock_guard lock(mutex_);
  return parcels_;
}

bool SendBuffer::are_sent(const Parcels& parcels) {
  return std::all_of(parcels.rbegin(), parcels.rend(),
                     [](const auto& parcel) { return parcel->send.is_complete(); });
}

std::vector<messaging::Endpoint*> SendBuffer::senders_of(const Parcels& parcels) {
  std::vector<messaging::Endpoint*> senders;
  for (const auto& parcel : parcels) {
    if (std::ranges::find(senders, &parcel->endpoint) == senders.end()) {
      senders.push_back(&parcel->endpoint);
    }
  }
  return senders;
}

void SendBuffer::flush() const {
  const Parcels pending = parcels();
  const std::vector<messaging::Endpoint*> senders = senders_of(pending);
  for (const auto& parcel : pending) {
    messaging::wait_until(
        senders, [&] { return parcel->send.is_complete(); },
        [&] {
          return messaging::Awaited{parcel->send.destination.process, parcel->send.envelope.tag};
        });
  }
}

void SendBuffer::adopt_messages(SendBuffer& other) {
  const Parcels adopted = other.parcels();
  if (adopted.empty()) {
    return;
  }
  other.drop_messages();
  const std::lock_guard lock(mutex_);
  for (const auto& parcel : adopted) {
    parcels_.push_back(parcel);
    used_ += parcel->copy.buffer().size();
  }
  forget_sent();
}

void SendBuffer::drop_messages() {
  const std::lock_guard lock(mutex_);
  parcels_.clear();
  used_ = 0;
}

}  // namespace ductile::mpi
