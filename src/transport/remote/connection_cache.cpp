#include "transport/remote/connection_cache.hpp"

#include <algorithm>

namespace ductile::transport {
namespace {

using Stage = RemoteChannel::Stage;

bool has_connection(Stage stage) {
  return stage >= Stage::calling && stage <= Stage::parting;
}

}  // namespace

void ConnectionCache::on_stage(RemoteChannel& channel, Stage before, Stage after) {
  queued_count_ += (after == Stage::queued ? 1 : 0) - (before == Stage::queued ? 1 : 0);
  calling_count_ += (after == Stage::calling ? 1 : 0) - (before == Stage::calling ? 1 : 0);
  connected_count_ += (has_connection(after) ? 1 : 0) - (has_connection(before) ? 1 : 0);
  channel.ListLink<ConnectionCache>::unlink_if_linked();
  if (after == Stage::queued || has_connection(after)) {
    (after == Stage::queued ? queued_ : connected_).push_back(channel);
  }
}

void ConnectionCache::call_and_evict(os::Nanoseconds now) {
  // Calls take at most half of the room, or two ports that are full of calls to each other could accept none.
  const auto most_calls = [this] { return std::max<std::size_t>(port_->most_connections() / 2, 1); };
  while (!queued_.empty() && connected_count_ < port_->most_connections() && calling_count_ < most_calls() &&
         queued_.front().try_call()) {
  }
  const std::size_t most = port_->most_connections();
  const std::size_t wanted = std::min(queued_count_, most_calls() - std::min(calling_count_, most_calls())) +
                             (port_->has_waiting_callers() ? std::max<std::size_t>(most / 8, 1) : 0);
  if (connected_count_ + wanted <= most) {
    return;
  }
  // A peer that is slow to part may be stopped.
  constexpr os::Nanoseconds time_to_part = 50 * os::millisecond;
  std::size_t staying = 0;
  for (const RemoteChannel& channel : connected_) {
    staying += channel.stage() == Stage::parting && now - channel.stage_began() < time_to_part ? 0 : 1;
  }
  for (RemoteChannel* victim = nullptr; staying + wanted > most && (victim = find_least_used(now)) != nullptr;
       --staying) {
    victim->part();
  }
}

RemoteChannel* ConnectionCache::find_least_used(os::Nanoseconds now) {
  // A new connection gets the time to carry the frame for which it was made.
  constexpr os::Nanoseconds time_to_be_used = 100 * os::millisecond;
  RemoteChannel* least = nullptr;
  for (RemoteChannel& channel : connected_) {
    if (channel.stage() == Stage::established &&
        (channel.last_use() != 0 || now - channel.stage_began() > time_to_be_used) &&
        (least == nullptr || channel.last_use() < least->last_use())) {
      least = &channel;
    }
  }
  return least;
}

}  // namespace ductile::transport
