#include "transport/shm/shm_channels.hpp"

#include <utility>

namespace ductile::transport::shm {

ShmChannels::ShmChannels(Arena& arena, Address self, SinkDirectory& sinks)
    : mailbox_(arena.mailbox(self)), arena_(arena), self_(self), sinks_(sinks), pool_(arena) {}

ShmSender& ShmChannels::connect(Address destination) {
  return *senders_.emplace_back(std::make_unique<ShmSender>(arena_, pool_, self_, destination));
}

void ShmChannels::give_up_on(const ProcessSet& dead) {
  for (const auto& sender : senders_) {
    if (dead.contains(sender->destination())) {
      sender->give_up();
    }
  }
}

void ShmChannels::answer_doorbell() {
  Offset offset = mailbox_.doorbell.exchange(Offset{});
  while (offset != Offset{}) {
    Ring& ring = *reinterpret_cast<Ring*>(arena_.at(offset));
    if (ring.reader_number == 0) {
      receivers_.push_back(std::make_unique<ShmReceiver>(arena_, ring, sinks_.sink_for(ring.source)));
      ring.reader_number = static_cast<std::uint32_t>(receivers_.size());
    }
    watched_.push_back(receivers_.at(ring.reader_number - 1).get());
    offset = ring.next_at_doorbell;
  }
}

bool ShmChannels::try_stop_watching(ShmReceiver& receiver) {
  constexpr os::Nanoseconds time_to_settle = os::millisecond;
  if (!receiver.try_stop_watching()) {
    return false;
  }
  if (!std::exchange(receiver.is_settling, true)) {
    settling_.push_back(&receiver);
  }
  settled_by_ = os::now() + time_to_settle;
  return true;
}

bool ShmChannels::look_at_settling_rings() {
  const bool is_last_look = !settling_.empty() && os::now() >= settled_by_;
  const std::size_t watched_before = watched_.size();
  for (ShmReceiver* receiver : settling_) {
    if (receiver->try_reclaim()) {
      watched_.push_back(receiver);
    }
    receiver->is_settling = !is_last_look;
  }
  if (is_last_look) {
    settling_.clear();
  }
  return watched_.size() > watched_before;
}

bool ShmChannels::sweep() {
  if (look_at_settling_rings()) {
    return true;
  }
  if (watched_.size() > always_watched) {
    std::erase_if(watched_, [this](ShmReceiver* receiver) {
      return receiver->has_been_idle() && try_stop_watching(*receiver);
    });
  }
  return false;
}

bool ShmChannels::try_prepare_to_sleep() {
  std::erase_if(watched_, [this](ShmReceiver* receiver) { return try_stop_watching(*receiver); });
  look_at_settling_rings();
  return watched_.empty() && mailbox_.doorbell.load() == Offset{};
}

std::optional<os::Nanoseconds> ShmChannels::next_look() const {
  return settling_.empty() ? std::nullopt : std::optional(settled_by_);
}

}  // namespace ductile::transport::shm
