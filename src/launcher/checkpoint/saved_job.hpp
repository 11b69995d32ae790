#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "image/restore/image_file.hpp"
#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// A committed checkpoint, which may have been damaged since.
struct CheckpointFolder {
  std::uint32_t number = 0;
  std::string path;

  static CheckpointFolder in(const std::string& directory, std::uint32_t number);
  Manifest read_manifest() const;
};

/// Lists the newest checkpoint first. A directory that does not exist has none.
std::vector<CheckpointFolder> list_checkpoints(const std::string& directory);

/// A checkpoint whose images have been opened.
struct SavedJob {
  CheckpointFolder folder;
  Manifest manifest;
  /// The images are in the manifest's order.
  std::vector<image::ImageFile> images;

  /// Fails, with the cause, unless every byte of the checkpoint is as it was written.
  static SavedJob verify(const CheckpointFolder& folder);

  /// What the rank had not read of a stream on standard input.
  std::string read_unread_input() const;

  /// Fails, with the cause, unless this release can run the checkpoint.
  void check_release() const;
};

/// The file in a checkpoint's folder that SavedJob::read_unread_input reads.
inline constexpr const char* unread_input_file = "/input";

/// Returns the first whole checkpoint of `folders`, and removes it and those before it from the list. Warns
/// of each that it skips. Fails if none is whole, or if the first whole one needs another release.
SavedJob take_whole_checkpoint(std::vector<CheckpointFolder>& folders,
                               const std::function<void(const std::string&)>& warn);

}  // namespace ductile::launcher
