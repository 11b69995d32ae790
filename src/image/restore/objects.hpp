#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "image/restore/image_file.hpp"

namespace ductile::image {

/// Turns the memory objects of a checkpoint's images back into files. Restorers open those through this
/// process's /proc/PID/fd, so this must live until they are done.
class RestoredObjects {
 public:
  /// Restores the `wanted` objects, or all. If named shared memory exists already, it must have the
  /// checkpoint's contents. A mapped file is the original if that is unchanged. Otherwise it is the
  /// checkpoint's copy, under its old name in a folder within `kept_files`, where it outlasts the checkpoint.
  explicit RestoredObjects(std::span<const ImageFile> images,
                           std::optional<std::vector<MemoryObject>> wanted = {}, std::string kept_files = {});

  const os::Descriptor& file_of(const MemoryObject& object) const { return files_.at(key_of(object)).file; }
  /// Empty unless the object is a file on disk.
  const std::string& path_of(const MemoryObject& object) const { return files_.at(key_of(object)).path; }

 private:
  struct RestoredObject {
    MemoryObject object;
    std::string name;
    os::Descriptor file;
    std::string path;
  };
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Key key_of(const MemoryObject& object) { return {object.device, object.inode}; }
  void find_stored_files(const ImageFile& image);
  void fill_from(const ImageFile& image);

  std::map<Key, RestoredObject> files_;
  std::string kept_files_;
};

/// Gives the stored file a lasting name in a folder within `kept_files`, and returns its path.
std::string keep_stored_file(const ImageFile& image, const StoredFile& file, const std::string& kept_files);
/// Whether the file at `path` has the stored file's contents.
bool is_same_as(const ImageFile& image, const StoredFile& file, const std::string& path);

/// Programs and libraries cannot be mapped from a file system that is mounted with `noexec`.
bool allows_code(const std::string& path);

/// Makes the directories that are missing, for their owner alone.
void create_private_directories(const std::filesystem::path& directory);

}  // namespace ductile::image
