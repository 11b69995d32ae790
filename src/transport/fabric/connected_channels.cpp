#include "transport/fabric/connected_channels.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ductile::transport::fabric {
namespace {

/// For this long after their last message the channels are polled on every turn.
constexpr os::Nanoseconds time_to_idle = 200 * os::microsecond;
/// Polling idle channels takes about an eighth of a waiting thread's time. The pause is relative, since a
/// poll costs more with each connection.
constexpr int idle_pause_per_poll = 8;
constexpr os::Nanoseconds longest_idle_pause = 100 * os::microsecond;
/// Outside a handshake the only events are closed connections and clients from outside the job.
constexpr os::Nanoseconds event_interval = 10 * os::millisecond;
constexpr os::Nanoseconds longest_async_poll_interval = 20 * os::millisecond;

}  // namespace

ConnectedChannels::ConnectedChannels(const Provider& provider, RemoteAccess& access, Address self,
                                     SinkDirectory& sinks, std::atomic<os::Nanoseconds>& due,
                                     os::Nanoseconds patience)
    : access_(access), self_(self), sinks_(sinks), due_(due), patience_(patience), domain_(provider) {}

ConnectedChannels::~ConnectedChannels() {
  due_ = os::never;
}

ConnectedChannel& ConnectedChannels::channel_to(Address peer) {
  auto& channel = channels_[key_of(peer)];
  if (!channel) {
    channel = std::make_unique<ConnectedChannel>(*this, peer);
  }
  return *channel;
}

void ConnectedChannels::on_note(Address from, const std::string& bytes) {
  const auto contents = read_record<Invitation>(std::as_bytes(std::span(bytes)));
  if (!contents || contents->build != this_build()) {
    fail(ErrorClass::other, "process {}, on another host, uses another build of Ductile than process {}",
         ordinal_of(from.process), ordinal_of(self_.process));
  }
  channel_to(from).accept_invitation(*contents);
}

bool ConnectedChannels::try_accept(fi_info& request, std::span<const std::byte> data) {
  const auto greeting = read_record<ConnectRequest>(data);
  const auto found = greeting ? channels_.find(key_of(greeting->connector)) : channels_.end();
  return found != channels_.end() && found->second->try_accept(request, greeting->key);
}

void ConnectedChannels::on_note_returned(Address to) {
  if (const auto found = channels_.find(key_of(to)); found != channels_.end()) {
    found->second->on_note_returned();
  }
}

void ConnectedChannels::give_up_on(const ProcessSet& dead) {
  for (const auto& [key, channel] : channels_) {
    if (dead.contains(channel->peer())) {
      channel->give_up();
    }
  }
}

void ConnectedChannels::forget(JobNumber job) {
  for (auto& [key, channel] : channels_) {
    if (job_of(channel->peer()) == job) {
      channel->retire();
      retired_.push_back(std::move(channel));
    }
  }
  std::erase_if(channels_, [](const auto& entry) { return entry.second == nullptr; });
}

bool ConnectedChannels::poll() {
  const os::Nanoseconds now = os::now();
  if (now < next_idle_poll_ && now - active_at_ > time_to_idle) {
    return false;
  }
  ++polls_;
  for (const Connection& connection : domain_.busy()) {
    channel_of(connection).push();
  }
  if (is_connecting_ || now >= next_events_) {
    domain_.read_events(
        [this](fi_info& request, std::span<const std::byte> data) { return try_accept(request, data); });
    domain_.drop_silent_clients(channels_.size());
    next_events_ = now + event_interval;
  }
  domain_.read_completions();
  bool happened = domain_.take_activity();
  is_serving_ = true;
  for (const Connection& connection : domain_.busy()) {
    happened |= channel_of(connection).serve(now);
  }
  is_serving_ = false;
  const os::Nanoseconds end = os::now();
  active_at_ = happened ? end : active_at_;
  next_idle_poll_ = end + std::min(idle_pause_per_poll * (end - now), longest_idle_pause);
  review(end);
  return happened;
}

void ConnectedChannels::force_full_poll() {
  next_idle_poll_ = 0;
  next_events_ = 0;
}

void ConnectedChannels::review(os::Nanoseconds now) {
  // A peer that has long been silent is computing, or has yet to start.
  const os::Nanoseconds interval =
      std::clamp((now - active_at_) / 4, async_poll_interval, longest_async_poll_interval);
  os::Nanoseconds due = os::never;
  is_connecting_ = false;
  for (Connection& connection : domain_.busy()) {
    const ConnectedChannel& channel = channel_of(connection);
    const os::Nanoseconds own =
        std::min(channel.needs_async_progress() ? now + interval : os::never, channel.next_reminder());
    if (own == os::never && !channel.has_unread()) {
      connection.unlink();
    }
    due = std::min(due, own);
    is_connecting_ |= channel.is_connecting();
  }
  need_poll_by(due);
  due_.store(due, std::memory_order_relaxed);
}

void ConnectedChannels::note_activity(os::Nanoseconds now) {
  active_at_ = now;
  // A frame that is being delivered may be answered at once, and the poll is still walking the connections.
  if (!is_serving_) {
    review(now);
  }
}

void ConnectedChannels::note_batch(os::Nanoseconds now) {
  active_at_ = now;
  need_poll_by(now + async_poll_interval);
}

void ConnectedChannels::need_poll_by(os::Nanoseconds time) {
  if (time < due_.load(std::memory_order_relaxed)) {
    due_ = time;
    access_.polling.request_poll_by(time);
  }
}

bool ConnectedChannels::try_prepare_to_sleep() {
  force_full_poll();
  for (const Connection& connection : domain_.busy()) {
    if (channel_of(connection).has_unpushed() || channel_of(connection).has_unread()) {
      return false;
    }
  }
  return domain_.try_prepare_to_sleep();
}

void ConnectedChannels::request_confirmation() {
  for (const auto& [key, channel] : channels_) {
    channel->request_confirmation();
    channel->push();
  }
  note_activity(os::now());
}

bool ConnectedChannels::is_confirmed() const {
  return std::ranges::all_of(channels_, [](const auto& entry) { return entry.second->is_confirmed(); });
}

bool ConnectedChannels::is_unsettled() const {
  return std::ranges::any_of(channels_, [](const auto& entry) {
    return entry.second->is_connecting() || entry.second->has_unexplained_failure();
  });
}

Traffic ConnectedChannels::traffic(const ProcessSet& among) const {
  Traffic total;
  for (const auto& [key, channel] : channels_) {
    total += among.contains(channel->peer()) ? channel->traffic() : Traffic{};
  }
  return total;
}

}  // namespace ductile::transport::fabric
