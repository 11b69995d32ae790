#pragma once

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Each rank's Welcome carries the table of where the processes are (Placed), which can grow with the number
/// of hosts. With a memo at each end of the connection to an agent, the table crosses that connection only
/// once.
class PlacementMemo {
 public:
  void abridge(Tell& order);
  void complete(Tell& order);

 private:
  Placed latest_;
};

}  // namespace ductile::control
