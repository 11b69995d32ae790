#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "base/pinned.hpp"
#include "launcher/checkpoint/directory_lock.hpp"
#include "launcher/checkpoint/saved_job.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// A directory of checkpoints, which no other job can write while this object lives.
///
/// A checkpoint is made in a folder whose name readers ignore, and one rename commits it. An old one is
/// renamed before it is removed. So whatever has a checkpoint's name was whole and durable when it got it.
class CheckpointDirectory : Pinned {
 public:
  /// Creates the directory if need be, and clears away what a killed job has left. Fails if another job has
  /// locked it.
  explicit CheckpointDirectory(const std::string& path);

  /// Creates the directory if need be without locking it, and returns its absolute path.
  static std::string create(const std::string& path);

  /// The path is absolute.
  const std::string& path() const { return path_; }

  /// Waits until the space of removed checkpoints is free.
  void await_removals() { remover_ = {}; }

  /// Makes a folder for the images of the next checkpoint, and returns its path.
  std::string begin();

  /// The number of the checkpoint that has been begun.
  std::uint32_t next_number() const { return reserved_.value_or(highest_ + 1); }
  /// That number is not given out again, even if the checkpoint is abandoned.
  void reserve_number() { reserved_ = highest_ = next_number(); }

  /// Completes the manifest's sizes and its list of images from the files, which must be durable, and returns
  /// the opened images.
  std::vector<image::ImageFile> collect_images(Manifest& manifest) const;
  CheckpointFolder commit(const Manifest& manifest);

  /// Removes what has been begun and not committed.
  void abandon();

  /// The checkpoints are gone at once, and their space is free by the next `begin`.
  void remove(const std::vector<CheckpointFolder>& folders);

 private:
  std::string new_temporary_name();

  std::string path_;
  DirectoryLock lock_;
  std::string unfinished_;
  std::uint32_t temporaries_ = 0;
  /// No number is given out twice, even if the user removes a checkpoint.
  std::uint32_t highest_ = 0;
  std::optional<std::uint32_t> reserved_;
  /// Removing large files takes long, and the job's output must flow meanwhile.
  std::jthread remover_;
};

}  // namespace ductile::launcher
