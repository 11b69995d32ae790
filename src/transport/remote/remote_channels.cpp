#include "transport/remote/remote_channels.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ductile::transport {
namespace {

/// For this long after their last message the channels are polled on every turn.
constexpr os::Nanoseconds time_to_idle = 200 * os::microsecond;
/// Polling idle channels takes about an eighth of a waiting thread's time.
constexpr int idle_pause_per_poll = 8;
constexpr os::Nanoseconds longest_idle_pause = 100 * os::microsecond;
constexpr os::Nanoseconds longest_async_poll_interval = 20 * os::millisecond;

}  // namespace

RemoteChannels::~RemoteChannels() {
  channels_.clear();
  due_ = os::never;
}

RemoteChannel& RemoteChannels::channel_to(Address peer) {
  return channels_.try_emplace(key_of(peer), *this, peer).first->second;
}

// Ports.

ConnectionCache& RemoteChannels::open(Backend& backend) {
  const auto found = std::ranges::find(caches_, backend.network(), &ConnectionCache::network);
  return found != caches_.end() ? **found
                                : *caches_.emplace_back(std::make_unique<ConnectionCache>(
                                      backend.network(), backend.open_port(*this)));
}

ConnectionCache& RemoteChannels::best_cache(bool may_be_fast) {
  const Backends& backends = access_.backends;
  try {
    if (may_be_fast && backends.fast && !access_.has_given_up_fast) {
      return open(*backends.fast);
    }
  } catch (const Error& error) {
    if (backends.is_fast_required) {
      throw;
    }
    access_.has_given_up_fast = true;
    out_of_band().report_fallback(error.what());
  }
  return open(*backends.plain);
}

ConnectionCache* RemoteChannels::cache_for(NetworkId network) {
  ConnectionCache& cache = best_cache(network != access_.backends.plain->network());
  return cache.network() == network ? &cache : nullptr;
}

bool RemoteChannels::try_give_up_fast(const ConnectionCache& cache, const std::string& reason) {
  if (!is_fast(cache) || access_.backends.is_fast_required) {
    return false;
  }
  if (!access_.has_given_up_fast.exchange(true)) {
    out_of_band().report_fallback(reason);
  }
  return true;
}

void RemoteChannels::on_call(Port& port, const Greeting& greeting, Accept accept) {
  const auto cache = std::ranges::find(caches_, &port, [](const auto& one) { return &one->port(); });
  if (const auto found = channels_.find(key_of(greeting.caller)); found != channels_.end()) {
    found->second.on_call(**cache, greeting, accept);
  }
}

// News from the agents.

void RemoteChannels::on_note(Address from, const std::string& bytes) {
  const auto contents = read_record<Invitation>(std::as_bytes(std::span(bytes)));
  if (!contents || contents->build != this_build()) {
    fail(ErrorClass::other, "process {}, on another host, uses another build of Ductile than process {}",
         ordinal_of(from.process), ordinal_of(self_.process));
  }
  channel_to(from).on_invitation(*contents);
}

void RemoteChannels::on_note_returned(Address to) {
  if (const auto found = channels_.find(key_of(to)); found != channels_.end()) {
    found->second.on_note_returned();
  }
}

void RemoteChannels::give_up_on(const ProcessSet& dead) {
  for (auto& [key, channel] : channels_) {
    if (dead.contains(channel.peer())) {
      channel.give_up();
    }
  }
}

void RemoteChannels::forget(JobNumber job) {
  std::erase_if(channels_, [job](const auto& entry) { return job_of(entry.second.peer()) == job; });
}

// Polling.

bool RemoteChannels::poll() {
  const os::Nanoseconds now = os::now();
  if (now < next_idle_poll_ && now - active_at_ > time_to_idle && !is_full_poll_due_) {
    return false;
  }
  ++polls_;
  const bool is_thorough = std::exchange(is_full_poll_due_, false) || unsettled_ > 0;
  bool happened = false;
  for (RemoteChannel& channel : busy_) {
    channel.push();
  }
  // An answer to a frame may open another port.
  for (std::size_t index = 0; index < caches_.size(); ++index) {  // NOLINT(modernize-loop-convert)
    caches_[index]->port().poll(is_thorough);
  }
  while (!reminders_.empty() && reminders_.begin()->first <= now) {
    reminders_.begin()->second->remind(now);
  }
  for (RemoteChannel& channel : busy_) {
    happened |= channel.serve(now);
  }
  for (const auto& cache : caches_) {
    cache->serve(now);
  }
  happened |= std::exchange(has_changed_stage_, false);
  active_at_ = happened ? now : active_at_;
  if (now - active_at_ > time_to_idle) {
    const os::Nanoseconds end = os::now();
    next_idle_poll_ = end + std::min(idle_pause_per_poll * (end - now), longest_idle_pause);
  }
  review(now);
  return happened;
}

void RemoteChannels::review(os::Nanoseconds now) {
  for (RemoteChannel& channel : busy_) {
    if (!channel.is_busy()) {
      channel.ListLink<RemoteChannels>::unlink();
    }
  }
  // A peer that has long been silent is computing, or has yet to start.
  const os::Nanoseconds interval =
      std::clamp((now - active_at_) / 4, crowding() * async_poll_interval, longest_async_poll_interval);
  const os::Nanoseconds due = std::min(!busy_.empty() || unsettled_ > 0 ? now + interval : os::never,
                                       reminders_.empty() ? os::never : reminders_.begin()->first);
  need_poll_by(due);
  due_.store(due, std::memory_order_relaxed);
}

void RemoteChannels::note_sending(os::Nanoseconds now, bool is_unfinished) {
  active_at_ = now;
  if (is_unfinished) {
    need_poll_by(now + async_poll_interval);
  }
}

void RemoteChannels::note_stage(os::Nanoseconds now, int change_in_unsettled) {
  unsettled_ += change_in_unsettled;
  has_changed_stage_ = true;
  note_sending(now, change_in_unsettled > 0);
}

void RemoteChannels::set_reminder(RemoteChannel& channel, os::Nanoseconds before, os::Nanoseconds after) {
  reminders_.erase({before, &channel});
  if (after != os::never) {
    reminders_.emplace(after, &channel);
    need_poll_by(after);
  }
}

void RemoteChannels::need_poll_by(os::Nanoseconds time) {
  if (time < due_.load(std::memory_order_relaxed)) {
    due_ = time;
    access_.polling.request_poll_by(time);
  }
}

bool RemoteChannels::try_prepare_to_sleep(FunctionRef<void(const os::Descriptor&)> watch) {
  force_full_poll();
  const bool happened = poll();
  force_full_poll();
  if (happened ||
      !std::ranges::all_of(caches_, [](const auto& cache) { return cache->port().try_prepare_to_sleep(); })) {
    return false;
  }
  for (const auto& cache : caches_) {
    std::ranges::for_each(cache->port().readiness(), watch);
  }
  return true;
}

// Ending.

void RemoteChannels::request_confirmation() {
  for (auto& [key, channel] : channels_) {
    channel.request_confirmation();
    channel.push();
  }
  note_sending(os::now(), true);
}

bool RemoteChannels::is_confirmed() const {
  return std::ranges::all_of(channels_, [](const auto& entry) { return entry.second.is_confirmed(); });
}

Traffic RemoteChannels::traffic(const ProcessSet& among) const {
  Traffic total;
  for (const auto& [key, channel] : channels_) {
    total += among.contains(channel.peer()) ? channel.traffic() : Traffic{};
  }
  return total;
}

}  // namespace ductile::transport
