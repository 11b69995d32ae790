#pragma once

// Reads version 1 of the manifest, which the first release wrote.

#include <cstddef>
#include <span>
#include <vector>

#include "base/wire.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::launcher::legacy {

using SnapshotAndAlarms = std::pair<control::ControllerSnapshot, std::vector<control::Alarm>>;

/// A SavedImage, before a rank could have more than one.
struct ImageOfManifest1 {
  std::optional<ProcessId> process;
  HostId host{};
  std::int64_t time = 0;
  std::vector<control::SegmentId> segments;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

SnapshotAndAlarms convert_snapshot_1(std::span<const std::byte> bytes);

/// Reads what follows the version number. The caller encodes the result into `manifest.controller`. This is a
/// template so that it need not include manifest.hpp, whose reader calls it.
SnapshotAndAlarms read_manifest_1(wire::Reader& reader, auto& manifest) {
  auto& launch = manifest.launch;
  std::vector<ImageOfManifest1> images;
  std::vector<std::byte> controller;
  reader(manifest.release, manifest.link_version, manifest.date, launch.lineage, launch.job_name,
         launch.flags, launch.programs, images, controller);
  reader.expect_end();
  for (const auto& [process, host, time, segments, size, checksum] : images) {
    manifest.images.push_back({process, host, time, segments, size, checksum});
    manifest.bytes += size;
  }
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
