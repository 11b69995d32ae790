#include "transport/channel_set.hpp"

#include "os/futex.hpp"
#include "transport/fabric/connected_channels.hpp"
#include "transport/network.hpp"
#include "transport/stream/stream_channels.hpp"

namespace ductile::transport {

void SleepPlan::include(const std::shared_ptr<Network>& network, const shm::Waker& waker) {
  // A process's endpoints share one futex. If the network has changed since the first, that one has been
  // rung.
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
      shared_memory_(network_->arena(), self, sinks),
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
    const bool is_known = locality_.is_remote(destination.process) && network_->site() != nullptr;
    return {.sender = is_known ? &open_fabric().connect(destination) : nullptr};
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
                network_->has_neighbour(job) ? &open_fabric().connect(destination) : &discarding_sender_};
  }
  shm::ShmSender& sender = other_jobs_.try_emplace(job, std::move(arena), self_, sinks_)
                               .first->second.channels.connect(destination);
  return {.sender = &sender, .shared_memory = &sender};
}

void ChannelSet::disconnect(JobNumber job) {
  other_jobs_.erase(job);
  if (fabric_ != nullptr && !network_->has_neighbour(job)) {
    fabric_->forget(job);
  }
}

void ChannelSet::give_up_on(const ProcessSet& dead) {
  shared_memory_.give_up_on(dead);
  for (auto& [job, other] : other_jobs_) {
    other.channels.give_up_on(dead);
  }
  if (fabric_ != nullptr) {
    fabric_->give_up_on(dead);
  }
}

bool ChannelSet::poll_sockets() {
  const bool streamed = stream_ != nullptr && stream_->poll();
  return (fabric_ != nullptr && fabric_->poll()) || streamed;
}

void ChannelSet::force_full_poll() {
  if (fabric_ != nullptr) {
    fabric_->force_full_poll();
  }
}

bool ChannelSet::try_prepare(SleepPlan& plan) {
  plan.include(network_, waker_);
  waker_.announce_sleeper();
  if (stream_ != nullptr) {
    network_->wake_when_readable(stream_->readiness(), self_.endpoint);
  }
  if (fabric_ != nullptr) {
    if (!fabric_->try_prepare_to_sleep()) {
      return false;
    }
    for (const os::Descriptor& readiness : fabric_->readiness()) {
      network_->wake_when_readable(readiness, self_.endpoint);
    }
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
  if (fabric_ != nullptr) {
    total += fabric_->traffic(among);
  }
  return total;
}

fabric::ConnectedChannels& ChannelSet::open_fabric() {
  if (fabric_ == nullptr) {
    fabric_ = std::make_unique<fabric::ConnectedChannels>(*network_->site(), self_, sinks_, due_);
    has_sockets_ = true;
  }
  return *fabric_;
}

void ChannelSet::close_fabric() {
  fabric_.reset();
}

void ChannelSet::accept_invitation(Address from, const std::string& card) {
  open_fabric().accept_invitation(from, card);
}

void ChannelSet::note_declined(Address to) {
  if (fabric_ != nullptr) {
    fabric_->note_declined(to);
  }
}

void ChannelSet::request_confirmation() {
  if (fabric_ != nullptr) {
    fabric_->request_confirmation();
  }
}

bool ChannelSet::is_confirmed() const {
  return fabric_ == nullptr || fabric_->is_confirmed();
}

bool ChannelSet::is_unsettled() const {
  return fabric_ != nullptr && fabric_->is_unsettled();
}

}  // namespace ductile::transport
