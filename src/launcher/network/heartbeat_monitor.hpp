#pragma once

#include <functional>
#include <memory>

#include "base/pinned.hpp"
#include "launcher/network/host_timeouts.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Exchanges heartbeats with other hosts, on a thread and on connections of their own, so that neither a busy
/// event loop nor a flood of output delays them.
///
/// An agent sends beats that bear its time. mpiexec echoes each, and adds the time-out that is in force.
/// Silence is counted in this thread's own ticks. So when both ends were suspended, as Slurm does it, neither
/// takes the other for dead.
class HeartbeatMonitor : Pinned {
 public:
  /// An agent gives up a little before mpiexec does, so that its ranks are gone before they are replaced.
  enum class Side : std::uint8_t { launcher, agent };

  enum class News : std::uint8_t {
    /// The partner has been silent for some seconds, and the time-out is still far off.
    silent,
    /// A partner that was reported silent has been heard again.
    back,
    /// The last news of a partner.
    given_up,
  };

  using Listener = std::function<void(std::uint64_t partner, News)>;
  using LeaseListener = std::function<void(os::Nanoseconds until)>;

  /// Listeners are called with a lock held, mostly on the pulse's thread, and must not call the pulse. At
  /// first the longest time-out is in force.
  HeartbeatMonitor(Side side, HostTimeouts timeouts, Listener listener);
  ~HeartbeatMonitor();

  void add(std::uint64_t partner, os::Descriptor socket);
  void remove(std::uint64_t partner);
  os::Nanoseconds timeout() const;

  // For mpiexec.

  void set_timeout(os::Nanoseconds timeout);
  /// While it is paused, partners wait for this process however long it is stopped.
  void set_paused(bool is_paused);
  /// Whether every partner has been heard within the last second.
  bool hears_all() const;
  /// The time by which all leases of removed partners have ended, or their agents have.
  os::Nanoseconds end_of_abandoned_leases() const;

  // For an agent.

  /// Calls `renewed` now, with 0 if there has been no lease yet, and then at each renewal. Before `until`, on
  /// the clock of os::now, mpiexec does not give this host up for silence.
  ///
  /// A lease runs from when the echoed beat was sent. So echoes that have waited in a socket renew nothing.
  void on_lease(LeaseListener renewed);

 private:
  struct Beat;
  struct Partner;
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace ductile::launcher
