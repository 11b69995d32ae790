#include "transport/channel_set.hpp"

#include "os/futex.hpp"
#include "transport/network.hpp"
#include "transport/remote/remote_channels.hpp"
#include "transport/stream/stream_channels.hpp"

namespace ductile::transport {

void SleepPlan::include(const std::shared_ptr<Network>& network, const shm::Waker& waker) {
  // A process's endpoints share one futex. If the network has changed since the first call, the old futex has
  // been woken, so the sleep ends at once.
  if (futex_ == nullptr) {
    network_ = network;
    futex_ = &waker.futex();
    seen_ = futex_->load();
  }
  mask_ |= waker.mask();
}

void SleepPlan::sleep() const {
  os::futex_wait(*futex_, seen_, mask_, deadline_);
}

ChannelSet::ChannelSet(std::shared_ptr<Network> network, Address self, SinkDirectory& sinks)
    : network_(std::move(network)),
      shared_memory_(network_->arena(), network_->budget(), self, sinks),
      waker_(network_->arena(), self),
      self_(self),
      sinks_(sinks),
      locality_(network_->locality()) {
  if (const auto& name = network_->stream_name()) {
    stream_ = std::make_unique<stream::StreamChannels>(*name, self, sinks);
    has_sockets_ = true;
  }
}

ChannelSet::~ChannelSet() {
  waker_.wake();
}

Route ChannelSet::connect(Address destination) {
  if (job_of(destination.process) != job_of(self_.process)) {
    return connect_to_other_job(destination);
  }
  if (!locality_.is_local(destination.process)) {
    const bool is_known = locality_.is_remote(destination.process) && network_->remote() != nullptr;
    return {.sender = is_known ? &open_remote().sender_to(destination) : nullptr};
  }
  if (!shares_memory_with(destination.process)) {
    return {.sender = &stream_->connect(destination)};
  }
  shm::ShmSender& sender = shared_memory_.connect(destination);
  return {.sender = &sender, .shared_memory = &sender};
}

Route ChannelSet::connect_to_other_job(Address destination) {
  const JobNumber job = job_of(destination.process);
  auto arena = network_->arena_of(job);
  if (!arena) {
    return {.sender =
                network_->has_neighbour(job) ? &open_remote().sender_to(destination) : &discarding_sender_};
  }
  shm::ShmSender& sender = other_jobs_.try_emplace(job, std::move(arena), network_->budget(), self_, sinks_)
                               .first->second.channels.connect(destination);
  return {.sender = &sender, .shared_memory = &sender};
}

void ChannelSet::disconnect(JobNumber job) {
  other_jobs_.erase(job);
  if (remote_ != nullptr && !network_->has_neighbour(job)) {
    remote_->forget(job);
  }
}

void ChannelSet::give_up_on(const ProcessSet& dead) {
  shared_memory_.give_up_on(dead);
  for (auto& [job, other] : other_jobs_) {
    other.channels.give_up_on(dead);
  }
  if (remote_ != nullptr) {
    remote_->give_up_on(dead);
  }
}

shm::OwnMemory& ChannelSet::own_memory() {
  return network_->own_memory();
}

shm::PeerMemory& ChannelSet::memory_of(ProcessId process) {
  const shm::MemoryCard& card = network_->arena().mailbox({process}).card;
  return peer_memories_.try_emplace(process, card, process == self_.process).first->second;
}

bool ChannelSet::poll_sockets() {
  const bool streamed = stream_ != nullptr && stream_->poll();
  return (remote_ != nullptr && remote_->poll()) || streamed;
}

void ChannelSet::force_full_poll() {
  if (remote_ != nullptr) {
    remote_->force_full_poll();
  }
}

bool ChannelSet::try_prepare(SleepPlan& plan) {
  plan.include(network_, waker_);
  waker_.announce_sleeper();
  if (stream_ != nullptr) {
    network_->wake_when_readable(stream_->readiness(), self_.endpoint);
  }
  const auto watch = [this](const os::Descriptor& readiness) {
    network_->wake_when_readable(readiness, self_.endpoint);
  };
  if (remote_ != nullptr && !remote_->try_prepare_to_sleep(watch)) {
    return false;
  }
  const bool is_quiet = shared_memory_.try_prepare_to_sleep();
  if (const auto deadline = shared_memory_.next_look()) {
    plan.end_by(*deadline);
  }
  return is_quiet;
}

std::atomic<os::Nanoseconds>& ChannelSet::last_yield_here() {
  return network_->arena().last_yield_here();
}

Traffic ChannelSet::traffic(const ProcessSet& among) const {
  Traffic total = shared_memory_.traffic(among);
  if (stream_ != nullptr) {
    total += stream_->traffic(among);
  }
  if (remote_ != nullptr) {
    total += remote_->traffic(among);
  }
  return total;
}

RemoteChannels& ChannelSet::open_remote() {
  if (remote_ == nullptr) {
    remote_ = std::make_unique<RemoteChannels>(*network_->remote(), self_, sinks_, due_);
    has_sockets_ = true;
  }
  return *remote_;
}

void ChannelSet::close_remote() {
  remote_.reset();
}

void ChannelSet::on_note(Address from, const std::string& bytes) {
  open_remote().on_note(from, bytes);
}

void ChannelSet::on_note_returned(Address to) {
  if (remote_ != nullptr) {
    remote_->on_note_returned(to);
  }
}

void ChannelSet::request_confirmation() {
  if (remote_ != nullptr) {
    remote_->request_confirmation();
  }
}

bool ChannelSet::is_confirmed() const {
  return remote_ == nullptr || remote_->is_confirmed();
}

bool ChannelSet::is_unsettled() const {
  return remote_ != nullptr && remote_->is_unsettled();
}

}  // namespace ductile::transport
