#include "control/routing/placement_memo.hpp"

namespace ductile::control {

void PlacementMemo::abridge(Tell& order) {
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

void PlacementMemo::complete(Tell& order) {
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

}  // namespace ductile::control
