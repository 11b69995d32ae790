#pragma once

#include <optional>

#include "control/protocol/link_messages.hpp"
#include "runtime/endpoint_set.hpp"

namespace ductile::runtime {

class Process;

/// Tells the controller whether this rank is stuck in a call that waits for ranks at the entry of the Reinit
/// region, which will never answer. Only the service thread uses it.
class StallProbe {
 public:
  explicit StallProbe(Process& process) : process_(process) {}

  control::Stall look(LockedEndpoints& locked, Epoch epoch);
  /// Fails the call that is stuck.
  void release(LockedEndpoints& locked);

 private:
  struct Look {
    os::Nanoseconds time = 0;
    os::Nanoseconds waiting_since = 0;
    transport::Traffic traffic;
  };

  Process& process_;
  std::optional<Look> last_;
};

}  // namespace ductile::runtime
