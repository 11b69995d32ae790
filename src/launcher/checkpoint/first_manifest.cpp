#include "launcher/checkpoint/first_manifest.hpp"

#include "launcher/checkpoint/snapshot.hpp"

namespace ductile::launcher {

Manifest read_first_manifest(wire::Reader& reader) {
  Manifest manifest;
  SavedLaunch& launch = manifest.launch;
  reader(manifest.release, manifest.link_version, manifest.date, launch.lineage, launch.job_name,
         launch.flags, launch.programs, manifest.images, manifest.controller);
  reader.expect_end();
  launch.ranks.resize(launch.programs.size());
  launch.executables.resize(launch.programs.size());
  const Snapshot snapshot = decode_snapshot(manifest);
  for (const control::Seat& seat : snapshot.controller.plan().seats) {
    ++launch.ranks.at(seat.program);
  }
  launch.relocation.root = launch.programs.at(0).launch_directory;
  return manifest;
}

}  // namespace ductile::launcher
