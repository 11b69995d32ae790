#pragma once

// The file that makes a folder of images a checkpoint. docs/internals/formats.md describes it. Later releases
// must read it, so a change to these fields needs a new version and a reader for the old one.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/wire.hpp"
#include "control/snapshot/snapshot.hpp"
#include "launcher/agent/host_plan.hpp"
#include "launcher/agent/saved_image.hpp"
#include "launcher/agent/stand_in_messages.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "launcher/input/saved_input.hpp"
#include "launcher/output/unfinished_line.hpp"
#include "os/clock.hpp"
#include "undo/log/written_file.hpp"
#include "undo/relocation.hpp"

namespace ductile::launcher {

inline constexpr std::uint32_t manifest_version = 2;

/// Enough of a file to tell later whether it has other contents.
struct Fingerprint {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  /// Absent if the file had changed before the checksum was needed, or is large and only named in the
  /// arguments.
  std::optional<std::uint64_t> checksum;
};

/// How a job was launched.
struct SavedLaunch {
  /// A random number, which a job keeps through its restarts.
  std::uint64_t lineage = 0;
  std::string job_name;
  /// The flags of mpiexec that outlast a restart.
  std::vector<std::string> flags;
  std::vector<PortableProgram> programs;
  /// For each program, how many ranks it started with, and its file if mpiexec's host has that.
  std::vector<std::uint32_t> ranks;
  std::vector<std::optional<Fingerprint>> executables;
  /// The launch time, in nanoseconds since 1970. A converted manifest of version 1 has 0 here, and lacks the
  /// fields below.
  std::int64_t date = 0;
  /// The files that the arguments name, and the file that is standard input.
  std::vector<Fingerprint> named_files;
  std::optional<Fingerprint> input_file;
  /// Where the checkpoints and the run directory were when this was written.
  std::string directory;
  undo::Relocation relocation;
  std::uint64_t root_inode = 0;

  void fields(auto& visit) {
    visit(lineage, job_name, flags, programs, ranks, executables, date, named_files, input_file, directory,
          relocation, root_inode);
  }
};

/// What a manifest holds of the controller.
struct Snapshot {
  control::ControllerSnapshot controller;
  /// The controller's pending alarms, each with the time that it had left.
  std::vector<control::Alarm> alarms;
};

struct Manifest {
  std::string release;
  /// The version of the link that the saved ranks speak.
  std::uint32_t link_version = 0;
  /// Nanoseconds since 1970.
  std::int64_t date = 0;
  SavedLaunch launch;
  std::vector<SavedImage> images;
  /// The encoded Snapshot.
  std::vector<std::byte> controller;

  /// The FileStatus::identity of the checkpoint directory. If the directory has another now, it is a copy.
  std::uint64_t directory_identity = 0;
  /// The files that ranks have open for writing, as Fortran does by default, but have never written.
  std::set<std::string> unwritten_files;
  std::optional<SavedInput> input;
  std::vector<UnfinishedLine> lines;
  /// The files to which mpiexec writes the ranks' output, with their sizes.
  std::map<std::string, std::uint64_t> output_sizes;
  std::vector<undo::WrittenFile> written_files;
  /// When the first image was last modified. A copy in which that still holds has kept the files' times.
  std::int64_t image_time = 0;
  /// How much each process that had a stand-in had read of its task's standard input.
  std::map<ProcessId, InputPosition> input_positions;
  /// The size of all the checkpoint's files, and of those that no earlier checkpoint has.
  std::uint64_t bytes = 0;
  std::uint64_t written_bytes = 0;

  Snapshot snapshot() const { return wire::decode<Snapshot>(controller); }
  bool has_undo_log() const { return legacy::keeps_undo_log(link_version); }
  /// The present time of the first image in that folder, to compare with `image_time`.
  std::int64_t examine_image_time(const std::string& folder) const;
  std::uint32_t count_ranks() const;

  void fields(auto& visit) {
    visit(release, link_version, date, launch, images, controller, directory_identity, unwritten_files, input,
          lines, output_sizes, written_files, image_time, input_positions, bytes, written_bytes);
  }
};

/// The error for a whole manifest that only a later release can read.
class LaterRelease : public Error {
 public:
  using Error::Error;
};

std::string encode_manifest(const Manifest& manifest);

/// `path` is for messages.
Manifest decode_manifest(const std::string& bytes, const std::string& path);

}  // namespace ductile::launcher
