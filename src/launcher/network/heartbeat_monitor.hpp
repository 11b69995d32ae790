#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// How long a host, or mpiexec, may be silent before it counts as lost. Only a job that can recover gains
/// from a short time-out. Any other job ends with the loss, so it had better wait.
struct HostTimeouts {
  static constexpr os::Nanoseconds default_shortest = 3 * os::second;
  static constexpr os::Nanoseconds default_longest = 600 * os::second;

  /// A time-out that the user has chosen replaces both.
  static HostTimeouts from(std::optional<os::Nanoseconds> chosen) {
    return {chosen.value_or(default_shortest), chosen.value_or(default_longest)};
  }

  /// In force while the job can recover from the loss of a host.
  os::Nanoseconds shortest = default_shortest;
  /// In force at all other times.
  os::Nanoseconds longest = default_longest;
};

/// Exchanges heartbeats with other hosts, on a thread and on connections of their own, so that neither a busy
/// event loop nor a flood of output delays them.
///
/// An agent sends heartbeats stamped with its own clock. mpiexec echoes each, and adds the time-out that is
/// in force. Silence is counted in this thread's ticks, and not by the clock. So after both ends have been
/// suspended, as Slurm does it, neither takes the other for dead.
class HeartbeatMonitor : Pinned {
 public:
  /// An agent gives up a little before mpiexec does, so that its ranks are gone before they are replaced.
  enum class Side : std::uint8_t { launcher, agent };

  enum class Liveness : std::uint8_t {
    /// The peer has been silent for some seconds, and the time-out is still far off.
    silent,
    /// A peer that was reported silent has been heard again.
    back,
    /// The peer has timed out. Nothing more is reported of it.
    timed_out,
  };

  using LivenessHandler = std::function<void(std::uint64_t peer, Liveness)>;
  using LeaseHandler = std::function<void(os::Nanoseconds until)>;

  /// Handlers are called with a lock held, mostly on the monitor's thread, and must not call the monitor. At
  /// first the longest time-out is in force.
  HeartbeatMonitor(Side side, HostTimeouts timeouts, LivenessHandler on_change);
  ~HeartbeatMonitor();

  void add(std::uint64_t peer, os::Descriptor socket);
  void remove(std::uint64_t peer);
  os::Nanoseconds timeout() const;

  // For mpiexec.

  void set_timeout(os::Nanoseconds timeout);
  /// While paused, agents wait for mpiexec however long it is stopped, as by Ctrl-Z.
  void set_paused(bool is_paused);
  /// Whether every peer has been heard within the last second.
  bool are_all_alive() const;
  /// A removed agent may act until its lease ends, unless it has closed its connection. This is when the last
  /// such lease ends.
  os::Nanoseconds end_of_abandoned_leases() const;

  // For an agent.

  /// A lease is mpiexec's promise not to give this host up for silence before `until`, on the clock of
  /// os::now. This calls `renewed` now, with 0 if there has been no lease yet, and then at each renewal.
  ///
  /// A lease runs from when the echoed heartbeat was sent. So echoes that have waited in a socket renew
  /// nothing.
  void on_lease(LeaseHandler renewed);

 private:
  struct Heartbeat;
  struct Peer;
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace ductile::launcher
