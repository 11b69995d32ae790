#pragma once

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Where hosts differ in size, the Placed in each Welcome grows with their number. With a memo at each
/// end of the link to an agent, the Placed crosses that link once, and not once for each rank.
class PlacementMemo {
 public:
  void abridge(Tell& order);
  void complete(Tell& order);

 private:
  Placed latest_;
};

}  // namespace ductile::control
