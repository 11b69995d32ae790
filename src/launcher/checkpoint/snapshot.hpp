#pragma once

#include <vector>

#include "control/snapshot/snapshot.hpp"
#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// What a manifest holds of the controller.
struct Snapshot {
  control::ControllerSnapshot controller;
  /// The controller's pending alarms, each with the time that it had left.
  std::vector<control::Alarm> alarms;
};

std::vector<std::byte> encode_snapshot(const Snapshot& snapshot);
Snapshot decode_snapshot(const Manifest& manifest);

}  // namespace ductile::launcher
