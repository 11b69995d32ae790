#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::transport::fabric {

class Provider;

/// How long bytes may lie unsent before a port is tended.
inline constexpr os::Nanoseconds tending_interval = 200 * os::microsecond;

/// What a port has the agents do for it. Any thread may call these, from inside an endpoint.
class Liaison {
 public:
  /// The card comes to ConnectedChannels::accept_invitation at `to`, or else ConnectedChannels::note_declined
  /// is called here.
  virtual void invite(Address from, Address to, const std::string& card) = 0;
  /// Has that process poll, even if it is computing.
  virtual void nudge(ProcessId process) = 0;
  virtual void report_severed(ProcessId process, const std::string& reason) = 0;

 protected:
  ~Liaison() = default;
};

/// Gets a process's ports polled while the program computes. Each publishes when it is next due, and one
/// thread, the tender, polls those whose time has come. An owner who polls keeps putting that time off.
class Tending : Pinned {
 public:
  Tending();

  /// A port has brought its time forward, with a sequentially consistent store.
  void call_for(os::Nanoseconds due);

  // For the tender.

  /// Readable when it must look sooner than it had planned.
  const os::Descriptor& summons() const { return summons_; }
  void answer_summons();
  /// `tend` polls the ports that are due, and gives the time of the next.
  void look(FunctionRef<os::Nanoseconds()> tend);
  os::Nanoseconds next_look() const { return next_look_; }

 private:
  os::Descriptor summons_;
  std::atomic<os::Nanoseconds> next_look_{os::never};
  std::atomic<bool> was_called_{false};
};

/// What all ports of a process need to reach other hosts, during one attachment.
struct Site {
  Site(std::shared_ptr<const Provider> found, Liaison& agents)
      : provider(std::move(found)), liaison(agents) {}

  std::shared_ptr<const Provider> provider;
  Liaison& liaison;
  Tending tending;
};

}  // namespace ductile::transport::fabric
