#include "launcher/checkpoint/saved_job.hpp"

#include <algorithm>
#include <filesystem>

#include "control/protocol/link_messages.hpp"
#include "image/checksum.hpp"
#include "image/restore/verification.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/common/text.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view folder_prefix = "checkpoint-";
constexpr Bytes largest_manifest = 4096 * mebibyte;

/// The program may name its own files and folders like checkpoints. A real checkpoint may have lost its
/// manifest.
bool is_ours(const std::filesystem::path& folder) {
  std::error_code error;
  return std::filesystem::exists(folder / "rank-0.image", error) ||
         std::filesystem::exists(folder / "manifest", error) || error == std::errc::permission_denied;
}

}  // namespace

CheckpointFolder CheckpointFolder::in(const std::string& directory, std::uint32_t number) {
  return {number, fmt::format("{}/{}{:06}", directory, folder_prefix, number)};
}

Manifest CheckpointFolder::read_manifest() const {
  const std::string file = path + "/manifest";
  return decode_manifest(read_needed_file(file, largest_manifest), file);
}

std::vector<CheckpointFolder> list_checkpoints(const std::string& directory) {
  std::vector<CheckpointFolder> folders;
  for (const std::filesystem::path& path : undo::list_folder(directory)) {
    const std::string name = path.filename();
    const auto serial =
        name.starts_with(folder_prefix) ? to_number(name.substr(folder_prefix.size())) : std::nullopt;
    if (serial && CheckpointFolder::in(directory, *serial).path.ends_with('/' + name) && is_ours(path)) {
      folders.push_back({*serial, path});
    }
  }
  std::ranges::sort(folders, std::greater(), &CheckpointFolder::number);
  return folders;
}

SavedJob SavedJob::verify(const CheckpointFolder& folder) {
  SavedJob job{folder, folder.read_manifest()};
  for (const SavedImage& listed : job.manifest.images) {
    job.images.push_back(listed.open(folder.path));
  }
  Progress progress(fmt::format("checking checkpoint {}", folder.number));
  const std::string size = as_size(job.manifest.bytes);
  image::verify_pages(job.images, [&](std::size_t percent) {
    progress.update({.amount = fmt::format("{}% of {}", percent, size)});
  });
  job.read_unread_input();
  return job;
}

std::string SavedJob::read_unread_input() const {
  if (!manifest.input || manifest.input->position == manifest.input->received.size) {
    return {};
  }
  const std::string path = folder.path + unread_input_file;
  std::string bytes = read_needed_file(path, largest_manifest);
  if (image::checksum(std::as_bytes(std::span(bytes))) != manifest.input->unread_checksum) {
    fail(ErrorClass::other, "'{}' is damaged: it does not match its checksum", path);
  }
  return bytes;
}

void SavedJob::check_release() const {
  if (manifest.link_version < legacy::oldest_link_version || manifest.link_version > control::link_version) {
    fail(ErrorClass::other,
         "its ranks run Ductile {}, which speaks version {} of the launcher's protocol, and this "
         "release speaks {}",
         manifest.release, manifest.link_version, control::link_version);
  }
}

SavedJob take_whole_checkpoint(std::vector<CheckpointFolder>& folders,
                               const std::function<void(const std::string&)>& warn) {
  while (true) {
    const CheckpointFolder folder = folders.front();
    folders.erase(folders.begin());
    std::optional<SavedJob> job;
    try {
      job = SavedJob::verify(folder);
      job->check_release();
      return std::move(*job);
    } catch (const LaterRelease&) {
      throw;
    } catch (const Error& error) {
      if (job) {
        fail(ErrorClass::other, "cannot restart from '{}': {}", folder.path, error.what());
      }
      if (folders.empty()) {
        fail(ErrorClass::other, "no checkpoint is whole, so nothing is restarted: {}", error.what());
      }
      warn(fmt::format("warning: skipping checkpoint {}: {}", folder.number, error.what()));
    }
  }
}

}  // namespace ductile::launcher
