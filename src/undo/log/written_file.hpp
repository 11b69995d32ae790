#pragma once

#include <optional>
#include <string>

#include "undo/log/records.hpp"

namespace ductile::undo {

/// A file that the job has written before a checkpoint, and may come back to. The undo log knows only of
/// later changes, so the manifest lists these files, and a restart checks that they are as the job left them.
struct WrittenFile {
  enum class Use : std::uint8_t {
    appended,
    /// The file has changed while the job ran without a log, so the job may have written it.
    unknown,
    reshaped,
    /// Only in a recorder's report: the job has removed the file.
    removed,
  };

  std::string path;
  /// The host that alone sees the file, or empty if all hosts do.
  std::string host;
  Use use{};
  /// Whether the job has come back to the file, as it does to a work file and not to a finished result.
  bool is_reused = false;
  /// The file at the checkpoint. The checksum is known only for a small file, and neither for another host's.
  std::optional<Stamp> stamp;
  std::optional<std::uint64_t> checksum;
};

}  // namespace ductile::undo
