#pragma once

// Reads version 1 of the manifest, which the first release wrote.

#include <cstddef>
#include <span>
#include <vector>

#include "base/wire.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::launcher::legacy {

using SnapshotAndAlarms = std::pair<control::ControllerSnapshot, std::vector<control::Alarm>>;

SnapshotAndAlarms convert_snapshot_1(std::span<const std::byte> bytes);

/// Reads what follows the version number. The caller encodes the result into `manifest.controller`. This is a
/// template so that it need not include manifest.hpp, whose reader calls it.
SnapshotAndAlarms read_manifest_1(wire::Reader& reader, auto& manifest) {
  auto& launch = manifest.launch;
  std::vector<std::byte> controller;
  reader(manifest.release, manifest.link_version, manifest.date, launch.lineage, launch.job_name,
         launch.flags, launch.programs, manifest.images, controller);
  reader.expect_end();
  SnapshotAndAlarms snapshot = convert_snapshot_1(controller);
  launch.ranks.resize(launch.programs.size());
  launch.executables.resize(launch.programs.size());
  for (const control::Seat& seat : snapshot.first.plan.seats) {
    ++launch.ranks.at(seat.program);
  }
  launch.relocation.root = launch.programs.at(0).launch_directory;
  return snapshot;
}

}  // namespace ductile::launcher::legacy
