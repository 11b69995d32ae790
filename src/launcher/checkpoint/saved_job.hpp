#pragma once

#include <cstdint>
#include <functional>
#include <optional>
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

/// The newest first. A directory that does not exist has none.
std::vector<CheckpointFolder> list_checkpoints(const std::string& directory);

/// A checkpoint whose images have been opened.
struct SavedJob {
  CheckpointFolder folder;
  Manifest manifest;
  /// In the manifest's order.
  std::vector<image::ImageFile> images;

  static SavedJob open(const CheckpointFolder& folder);
  /// Fails, with the cause, unless every byte of the checkpoint is as it was written.
  static SavedJob verify(const CheckpointFolder& folder);

  /// What the rank had not read of a stream on standard input.
  std::string read_unread_input() const;

  /// It fails, with the cause, unless this release can run it.
  void check_release() const;
};

/// The file in a checkpoint's folder that has SavedJob::read_unread_input.
inline constexpr const char* unread_input_file = "/input";

/// The first whole one of `folders`, which it removes from them together with those that it skips. It tells
/// of each of these, and fails if none is whole or that one needs another release.
SavedJob take_whole_checkpoint(std::vector<CheckpointFolder>& folders,
                               const std::function<void(const std::string&)>& warn);

}  // namespace ductile::launcher
