#include "launcher/checkpoint/directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "os/system_error.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view temporary_prefix = "temporary-checkpoint-";

using undo::make_durable;

/// A temporary folder has a name such as "temporary-checkpoint-4711-2". Anything else is the user's.
bool is_temporary(const std::string& name) {
  const Words numbers =
      name.starts_with(temporary_prefix) ? split(name.substr(temporary_prefix.size()), "-") : Words();
  return numbers.size() == 2 && to_number(numbers[0]) && to_number(numbers[1]);
}

void remove_quietly(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

void write_manifest(const std::string& path, const Manifest& manifest) {
  const std::string action = fmt::format("write '{}'", path);
  const os::Descriptor file(
      os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), action));
  errno = write_fully(file.get(), encode_manifest(manifest));
  if (errno != 0 || ::fsync(file.get()) != 0) {
    os::fail_with_errno(action);
  }
}

}  // namespace

std::string CheckpointDirectory::create(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    ::chmod(path.c_str(), 0700);
    make_durable(path + "/..");
  }
  const std::filesystem::path resolved = error ? "" : std::filesystem::canonical(path + "/.", error);
  if (error) {
    fail(ErrorClass::other, "cannot use '{}' for checkpoints: {}", path, error.message());
  }
  return resolved;
}

CheckpointDirectory::CheckpointDirectory(const std::string& path) : path_(create(path)), lock_(path_) {
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    if (is_temporary(entry.path().filename())) {
      remove_quietly(entry.path());
    }
  }
  if (const std::vector<CheckpointFolder> earlier = list_checkpoints(path_); !earlier.empty()) {
    highest_ = earlier.front().number;
  }
}

std::string CheckpointDirectory::new_temporary_name() {
  // A rank of a killed job, or of an abandoned checkpoint, may still be about to create its image.
  return fmt::format("{}/{}{}-{}", path_, temporary_prefix, ::getpid(), ++temporaries_);
}

std::string CheckpointDirectory::begin() {
  abandon();
  // The new images may need the room.
  await_removals();
  while (undo::examine(CheckpointFolder::in(path_, next_number()).path)) {
    ++highest_;
  }
  const std::string folder = new_temporary_name();
  os::check(::mkdir(folder.c_str(), 0700), fmt::format("create a folder in '{}'", path_));
  return unfinished_ = folder;
}

std::vector<image::ImageFile> CheckpointDirectory::collect_images(Manifest& manifest) const {
  std::vector<image::ImageFile> images;
  for (SavedImage& listed : manifest.images) {
    const image::ImageFile& found = images.emplace_back(unfinished_ + '/' + listed.file_name());
    listed.size = found.size();
    listed.checksum = found.header().checksum;
  }
  manifest.bytes = manifest.written_bytes = 0;
  for (const std::filesystem::path& path : undo::list_folder(unfinished_)) {
    const undo::FileStatus file = undo::examine(path).value_or(undo::FileStatus());
    manifest.bytes += file.stamp.size;
    manifest.written_bytes += file.links == 1 ? file.stamp.size : 0;
  }
  return images;
}

CheckpointFolder CheckpointDirectory::commit(const Manifest& manifest) {
  write_manifest(unfinished_ + "/manifest", manifest);
  make_durable(unfinished_);
  CheckpointFolder folder = CheckpointFolder::in(path_, next_number());
  os::check(::rename(unfinished_.c_str(), folder.path.c_str()), fmt::format("create '{}'", folder.path));
  unfinished_.clear();
  reserved_.reset();
  highest_ = folder.number;
  make_durable(path_);
  return folder;
}

void CheckpointDirectory::abandon() {
  reserved_.reset();
  if (!unfinished_.empty()) {
    // The folder is renamed first, so that no rank can add to it.
    const std::string renamed = new_temporary_name();
    remove_quietly(::rename(unfinished_.c_str(), renamed.c_str()) == 0 ? renamed : unfinished_);
    unfinished_.clear();
  }
}

void CheckpointDirectory::remove(const std::vector<CheckpointFolder>& folders) {
  std::vector<std::string> discarded;
  for (const CheckpointFolder& folder : folders) {
    if (const std::string name = new_temporary_name(); ::rename(folder.path.c_str(), name.c_str()) == 0) {
      discarded.push_back(name);
    }
  }
  if (!discarded.empty()) {
    remover_ = std::jthread([discarded] { std::ranges::for_each(discarded, remove_quietly); });
  }
}

}  // namespace ductile::launcher
