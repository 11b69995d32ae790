#include "transport/shm/shm_channels.hpp"

#include <utility>

namespace ductile::transport::shm {

ShmChannels::ShmChannels(Arena& arena, const Budget& budget, Address self, SinkDirectory& sinks)
    : mailbox_(arena.mailbox(self)),
      arena_(arena),
      self_(self),
      sinks_(sinks),
      rings_(arena, budget),
      pool_(arena, budget) {}

ShmSender& ShmChannels::connect(Address destination) {
  return *senders_.emplace_back(std::make_unique<ShmSender>(arena_, rings_, pool_, self_, destination));
}

void ShmChannels::give_up_on(const ProcessSet& dead) {
  for (const auto& sender : senders_) {
    if (dead.contains(sender->destination())) {
      sender->give_up();
    }
  }
}

void ShmChannels::for_each_backlog(FunctionRef<void(ProcessId)> visit) const {
  for (const auto& receiver : receivers_) {
    if (receiver->has_backlog()) {
      visit(receiver->source());
    }
  }
}

void ShmChannels::add_receiver(Ring& ring) {
  FrameSink& sink = sinks_.sink_for(ring.source);
  ShmReceiver& receiver = *receivers_.emplace_back(std::make_unique<ShmReceiver>(arena_, ring, sink));
  ring.reader_number = static_cast<std::uint32_t>(receivers_.size());
  if (job_of(ring.source.process) == job_of(self_.process)) {
    sink.on_ring(receiver);
  }
  if (ring.pool_size != 0 && ring.source.process != self_.process) {
    arena_.populate(ring.pool, ring.pool_size);
  }
}

void ShmChannels::answer_doorbell() {
  Offset offset = mailbox_.doorbell.exchange(Offset{});
  while (offset != Offset{}) {
    Ring& ring = *reinterpret_cast<Ring*>(arena_.at(offset));
    if (ring.reader_number == 0) {
      add_receiver(ring);
    }
    watched_.push_back(receivers_.at(ring.reader_number - 1).get());
    offset = ring.next_at_doorbell;
  }
}

bool ShmChannels::try_stop_watching(ShmReceiver& receiver) {
  if (!receiver.try_stop_watching()) {
    return false;
  }
  if (!std::exchange(receiver.is_settling, true)) {
    settling_.push_back(&receiver);
  }
  settled_by_ = os::now() + Ring::time_to_settle;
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
