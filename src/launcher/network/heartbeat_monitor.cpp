#include "launcher/network/heartbeat_monitor.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "launcher/network/tcp.hpp"
#include "os/background_thread.hpp"
#include "os/poller.hpp"

namespace ductile::launcher {

/// Both ends are of one release, so a heartbeat travels as raw bytes.
struct HeartbeatMonitor::Heartbeat {
  /// When the agent sent this heartbeat. mpiexec's echo keeps the stamp.
  os::Nanoseconds stamp = 0;
  /// Only mpiexec's echoes fill in these two.
  os::Nanoseconds timeout = 0;
  std::int64_t is_paused = 0;
};

struct HeartbeatMonitor::Peer {
  os::Descriptor socket;
  /// A heartbeat that has partly arrived, and the bytes that the socket had no room for.
  std::string unread;
  std::string unsent;
  Heartbeat newest;
  os::Nanoseconds heard_at = 0;
  /// The sum of the ticks since `heard_at`.
  os::Nanoseconds silence = 0;
  bool is_reported_silent = false;
  bool is_closed = false;

  /// Returns whether a whole heartbeat has arrived.
  bool receive() {
    std::array<char, 4096> bytes;
    ssize_t size = 0;
    while ((size = ::recv(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0) {
      unread.append(bytes.data(), size);
    }
    is_closed = size == 0 || errno != EAGAIN;
    const std::size_t whole = unread.size() / sizeof(Heartbeat) * sizeof(Heartbeat);
    if (whole > 0) {
      std::memcpy(&newest, &unread[whole - sizeof(Heartbeat)], sizeof(Heartbeat));
      unread.erase(0, whole);
    }
    return whole > 0;
  }

  /// The heartbeat is dropped if an earlier one is still unsent.
  void send(const Heartbeat& heartbeat) {
    if (unsent.size() < sizeof heartbeat) {
      unsent.append(reinterpret_cast<const char*>(&heartbeat), sizeof heartbeat);
    }
    const ssize_t size = ::send(socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    unsent.erase(0, std::max<ssize_t>(size, 0));
  }
};

struct HeartbeatMonitor::Shared {
  Shared(Side own_side, HostTimeouts timeouts)
      : side(own_side), shortest_timeout(timeouts.shortest), timeout(timeouts.longest) {}

  const Side side;
  const os::Nanoseconds shortest_timeout;
  const os::Nanoseconds interval = std::min(shortest_timeout, HostTimeouts::default_shortest) / 24;
  /// mpiexec gives a host up no sooner than 23 intervals after it has read a heartbeat. The margin allows for
  /// clocks that run at different speeds, and for work that was begun under the lease.
  const os::Nanoseconds lease_length = 18 * interval;
  os::Poller poller;

  std::mutex mutex;
  std::map<std::uint64_t, Peer> peers;
  /// Null once the owner has gone.
  LivenessHandler on_change;
  LeaseHandler renewed;
  os::Nanoseconds timeout;
  os::Nanoseconds lease = 0;
  os::Nanoseconds end_of_abandoned_leases = 0;
  bool is_paused = false;

  void echo(Peer& peer) const {
    // Until an agent has sent its first heartbeat, it may still be reading the connection as a SecureChannel.
    if (peer.heard_at != 0) {
      peer.send({peer.newest.stamp, timeout, is_paused ? 1 : 0});
    }
  }

  void echo_to_all() {
    for (auto& [id, peer] : peers) {
      echo(peer);
    }
  }

  void take_echo(const Heartbeat& heartbeat) {
    timeout = heartbeat.timeout;
    if (const os::Nanoseconds until = heartbeat.stamp + lease_length; until > std::max(lease, os::now())) {
      lease = until;
      if (renewed) {
        renewed(lease);
      }
    }
  }

  void listen(std::uint64_t id, Peer& peer) {
    if (peer.is_closed) {
      return;
    }
    if (peer.receive()) {
      peer.heard_at = os::now();
      peer.silence = 0;
      side == Side::launcher ? echo(peer) : take_echo(peer.newest);
      if (std::exchange(peer.is_reported_silent, false)) {
        on_change(id, Liveness::back);
      }
    }
    if (peer.is_closed) {
      poller.forget(peer.socket);
    }
  }

  /// Returns false if the peer has timed out.
  bool tick(std::uint64_t id, Peer& peer) {
    listen(id, peer);
    // A paused mpiexec may be silent for as long as its kernel still answers.
    const bool may_be_silent = peer.newest.is_paused != 0 && !peer.is_closed && !is_unanswered(peer.socket);
    peer.silence = may_be_silent ? 0 : peer.silence + interval;
    // A peer that has closed the connection is not coming back, so the shortest time-out applies.
    const os::Nanoseconds limit = peer.is_closed ? shortest_timeout : timeout;
    if (peer.silence >= limit - (side == Side::agent ? shortest_timeout / 8 : 0)) {
      on_change(id, Liveness::timed_out);
      return false;
    }
    constexpr os::Nanoseconds notable_silence = HostTimeouts::default_shortest;
    if (peer.silence >= notable_silence && limit >= 2 * notable_silence &&
        !std::exchange(peer.is_reported_silent, true)) {
      on_change(id, Liveness::silent);
    }
    // A paused mpiexec reads nothing.
    if (side == Side::agent && peer.newest.is_paused == 0) {
      peer.send({os::now()});
    }
    return true;
  }

  void drop(std::map<std::uint64_t, Peer>::iterator entry) {
    if (const Peer& peer = entry->second; !peer.is_closed) {
      poller.forget(peer.socket);
      end_of_abandoned_leases = std::max(end_of_abandoned_leases, peer.heard_at + lease_length);
    }
    peers.erase(entry);
  }

  void run() {
    std::unique_lock lock(mutex);
    for (os::Nanoseconds next_tick = 0; on_change != nullptr;) {
      poller.poll([this](std::uint64_t id) { listen(id, peers.at(id)); });
      if (os::now() >= next_tick) {
        for (auto next = peers.begin(); next != peers.end();) {
          if (const auto entry = next++; !tick(entry->first, entry->second)) {
            drop(entry);
          }
        }
        next_tick = os::now() + interval;
      }
      lock.unlock();
      pollfd readable{poller.descriptor().get(), POLLIN, 0};
      const timespec wait{.tv_nsec = std::max<os::Nanoseconds>(next_tick - os::now(), 0)};
      ::ppoll(&readable, 1, &wait, nullptr);
      lock.lock();
    }
  }
};

HeartbeatMonitor::HeartbeatMonitor(Side side, HostTimeouts timeouts, LivenessHandler on_change)
    : shared_(std::make_shared<Shared>(side, timeouts)) {
  shared_->on_change = std::move(on_change);
  os::start_background_thread([shared = shared_] { shared->run(); });
}

HeartbeatMonitor::~HeartbeatMonitor() {
  const std::lock_guard lock(shared_->mutex);
  shared_->peers.clear();
  shared_->on_change = nullptr;
  shared_->renewed = nullptr;
}

void HeartbeatMonitor::add(std::uint64_t peer, os::Descriptor socket) {
  remove(peer);
  const std::lock_guard lock(shared_->mutex);
  shared_->poller.watch(socket, os::Poller::Interest::readable, peer);
  Peer& added = shared_->peers[peer];
  added.socket = std::move(socket);
  if (shared_->side == Side::agent) {
    added.send({os::now()});
  }
}

void HeartbeatMonitor::remove(std::uint64_t peer) {
  const std::lock_guard lock(shared_->mutex);
  if (const auto entry = shared_->peers.find(peer); entry != shared_->peers.end()) {
    // The agent may have ended just now.
    shared_->listen(peer, entry->second);
    shared_->drop(entry);
  }
}

os::Nanoseconds HeartbeatMonitor::timeout() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->timeout;
}

void HeartbeatMonitor::set_timeout(os::Nanoseconds timeout) {
  const std::lock_guard lock(shared_->mutex);
  if (std::exchange(shared_->timeout, timeout) != timeout) {
    shared_->echo_to_all();
  }
}

void HeartbeatMonitor::set_paused(bool is_paused) {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_paused = is_paused;
  shared_->echo_to_all();
}

bool HeartbeatMonitor::are_all_alive() const {
  const std::lock_guard lock(shared_->mutex);
  return std::ranges::all_of(shared_->peers, [now = os::now()](const auto& entry) {
    return now - entry.second.heard_at < os::second;
  });
}

os::Nanoseconds HeartbeatMonitor::end_of_abandoned_leases() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->end_of_abandoned_leases;
}

void HeartbeatMonitor::on_lease(LeaseHandler renewed) {
  const std::lock_guard lock(shared_->mutex);
  shared_->renewed = std::move(renewed);
  if (shared_->renewed) {
    shared_->renewed(shared_->lease);
  }
}

}  // namespace ductile::launcher
