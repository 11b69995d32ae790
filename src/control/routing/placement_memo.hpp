#pragma once

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Each rank's Welcome carries the table of where the processes are (Placed), which can grow with the number
/// of hosts. With a memo at each end of the connection to an agent, the table crosses that connection only
/// once.
class PlacementMemo {
 public:
  void abridge(Tell& order) {
    auto* welcome = std::get_if<Welcome>(&order.message);
    if (welcome == nullptr) {
      return;
    }
    if (welcome->placed.hosts == latest_.hosts && welcome->placed.birthplaces == latest_.birthplaces) {
      welcome->placed = {};
    } else {
      latest_ = welcome->placed;
    }
  }

  void complete(Tell& order) {
    auto* welcome = std::get_if<Welcome>(&order.message);
    if (welcome == nullptr) {
      return;
    }
    if (welcome->placed.hosts.size() == 0) {
      welcome->placed = latest_;
    } else {
      latest_ = welcome->placed;
    }
  }

 private:
  Placed latest_;
};

}  // namespace ductile::control
