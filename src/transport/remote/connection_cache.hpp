#pragma once

#include <memory>

#include "transport/remote/remote_channel.hpp"

namespace ductile::transport {

/// Keeps a port within its number of connections. Channels wait here for room to call, and the ones that have
/// been unused for longest part to make room.
class ConnectionCache : Pinned {
 public:
  ConnectionCache(NetworkId network, std::unique_ptr<Port> port)
      : network_(network), port_(std::move(port)) {}

  NetworkId network() const { return network_; }
  Port& port() const { return *port_; }

  void on_stage(RemoteChannel& channel, RemoteChannel::Stage before, RemoteChannel::Stage after);
  /// Makes the calls for which there is room, and makes room for the others.
  void serve(os::Nanoseconds now) {
    if (queued_count_ > 0 || port_->has_waiting_callers() || connected_count_ > port_->most_connections())
        [[unlikely]] {
      call_and_evict(now);
    }
  }

 private:
  void call_and_evict(os::Nanoseconds now);
  /// Null if no channel may part.
  RemoteChannel* find_least_used(os::Nanoseconds now);

  NetworkId network_;
  std::unique_ptr<Port> port_;
  IntrusiveList<RemoteChannel, ConnectionCache> queued_;
  IntrusiveList<RemoteChannel, ConnectionCache> connected_;
  std::size_t queued_count_ = 0;
  std::size_t connected_count_ = 0;
  std::size_t calling_count_ = 0;
};

}  // namespace ductile::transport
