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
namespace {

constexpr os::Nanoseconds notable_silence = HostTimeouts::default_shortest;

}  // namespace

/// Both ends are of one release, so a beat travels as it lies in memory.
struct HeartbeatMonitor::Beat {
  /// When the agent sent it, or sent the one that it echoes.
  os::Nanoseconds stamp = 0;
  /// These two are mpiexec's to say.
  os::Nanoseconds timeout = 0;
  std::int64_t is_paused = 0;
};

struct HeartbeatMonitor::Partner {
  os::Descriptor socket;
  /// The start of a beat, and the end of one that the socket had no room for.
  std::string unread;
  std::string unsent;
  Beat newest;
  os::Nanoseconds heard_at = 0;
  /// The sum of the ticks since then.
  os::Nanoseconds silence = 0;
  bool is_reported_silent = false;
  bool is_closed = false;

  /// It returns whether a beat has come.
  bool receive() {
    std::array<char, 4096> bytes;
    ssize_t size = 0;
    while ((size = ::recv(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0) {
      unread.append(bytes.data(), size);
    }
    is_closed = size == 0 || errno != EAGAIN;
    const std::size_t whole = unread.size() / sizeof(Beat) * sizeof(Beat);
    if (whole > 0) {
      std::memcpy(&newest, &unread[whole - sizeof(Beat)], sizeof(Beat));
      unread.erase(0, whole);
    }
    return whole > 0;
  }

  /// The beat is dropped if the socket is still full.
  void send(const Beat& beat) {
    if (unsent.size() < sizeof beat) {
      unsent.append(reinterpret_cast<const char*>(&beat), sizeof beat);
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
  /// mpiexec gives a host up no sooner than 23 intervals after it has read a beat. The rest is for clocks
  /// that differ, and for whatever was begun under the lease.
  const os::Nanoseconds lease_length = 18 * interval;
  os::Poller poller;

  std::mutex mutex;
  std::map<std::uint64_t, Partner> partners;
  /// Null once the owner has gone.
  Listener listener;
  LeaseListener renewed;
  os::Nanoseconds timeout;
  os::Nanoseconds lease = 0;
  os::Nanoseconds end_of_abandoned_leases = 0;
  bool is_paused = false;

  void echo(Partner& partner) const {
    // Until an agent has sent its first beat, it may still be reading the connection as a SecureChannel.
    if (partner.heard_at != 0) {
      partner.send({partner.newest.stamp, timeout, is_paused ? 1 : 0});
    }
  }

  void echo_to_all() {
    for (auto& [id, partner] : partners) {
      echo(partner);
    }
  }

  void take_echo(const Beat& beat) {
    timeout = beat.timeout;
    if (const os::Nanoseconds until = beat.stamp + lease_length; until > std::max(lease, os::now())) {
      lease = until;
      if (renewed) {
        renewed(lease);
      }
    }
  }

  void listen(std::uint64_t id, Partner& partner) {
    if (partner.is_closed) {
      return;
    }
    if (partner.receive()) {
      partner.heard_at = os::now();
      partner.silence = 0;
      side == Side::launcher ? echo(partner) : take_echo(partner.newest);
      if (std::exchange(partner.is_reported_silent, false)) {
        listener(id, News::back);
      }
    }
    if (partner.is_closed) {
      poller.forget(partner.socket);
    }
  }

  /// It returns false if the partner is given up.
  bool tick(std::uint64_t id, Partner& partner) {
    listen(id, partner);
    // Its kernel still answers for a process that is stopped.
    const bool is_excused =
        partner.newest.is_paused != 0 && !partner.is_closed && !is_unanswered(partner.socket);
    partner.silence = is_excused ? 0 : partner.silence + interval;
    // A partner that has closed the connection is not coming back.
    const os::Nanoseconds limit = partner.is_closed ? shortest_timeout : timeout;
    if (partner.silence >= limit - (side == Side::agent ? shortest_timeout / 8 : 0)) {
      listener(id, News::given_up);
      return false;
    }
    if (partner.silence >= notable_silence && limit >= 2 * notable_silence &&
        !std::exchange(partner.is_reported_silent, true)) {
      listener(id, News::silent);
    }
    // A paused mpiexec reads nothing.
    if (side == Side::agent && partner.newest.is_paused == 0) {
      partner.send({os::now()});
    }
    return true;
  }

  void drop(std::map<std::uint64_t, Partner>::iterator entry) {
    if (const Partner& partner = entry->second; !partner.is_closed) {
      poller.forget(partner.socket);
      end_of_abandoned_leases = std::max(end_of_abandoned_leases, partner.heard_at + lease_length);
    }
    partners.erase(entry);
  }

  void run() {
    std::unique_lock lock(mutex);
    for (os::Nanoseconds next_tick = 0; listener != nullptr;) {
      poller.poll([this](std::uint64_t id) { listen(id, partners.at(id)); });
      if (os::now() >= next_tick) {
        for (auto next = partners.begin(); next != partners.end();) {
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

HeartbeatMonitor::HeartbeatMonitor(Side side, HostTimeouts timeouts, Listener listener)
    : shared_(std::make_shared<Shared>(side, timeouts)) {
  shared_->listener = std::move(listener);
  os::start_background_thread([shared = shared_] { shared->run(); });
}

HeartbeatMonitor::~HeartbeatMonitor() {
  const std::lock_guard lock(shared_->mutex);
  shared_->partners.clear();
  shared_->listener = nullptr;
  shared_->renewed = nullptr;
}

void HeartbeatMonitor::add(std::uint64_t partner, os::Descriptor socket) {
  remove(partner);
  const std::lock_guard lock(shared_->mutex);
  shared_->poller.watch(socket, os::Poller::Interest::readable, partner);
  Partner& added = shared_->partners[partner];
  added.socket = std::move(socket);
  if (shared_->side == Side::agent) {
    added.send({os::now()});
  }
}

void HeartbeatMonitor::remove(std::uint64_t partner) {
  const std::lock_guard lock(shared_->mutex);
  if (const auto entry = shared_->partners.find(partner); entry != shared_->partners.end()) {
    // The agent may have ended just now.
    shared_->listen(partner, entry->second);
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

bool HeartbeatMonitor::hears_all() const {
  const std::lock_guard lock(shared_->mutex);
  return std::ranges::all_of(shared_->partners, [now = os::now()](const auto& entry) {
    return now - entry.second.heard_at < os::second;
  });
}

os::Nanoseconds HeartbeatMonitor::end_of_abandoned_leases() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->end_of_abandoned_leases;
}

void HeartbeatMonitor::on_lease(LeaseListener renewed) {
  const std::lock_guard lock(shared_->mutex);
  shared_->renewed = std::move(renewed);
  if (shared_->renewed) {
    shared_->renewed(shared_->lease);
  }
}

}  // namespace ductile::launcher
