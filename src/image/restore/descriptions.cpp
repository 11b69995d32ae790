#include "image/restore/descriptions.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/error_of.hpp"
#include "image/file_locks.hpp"
#include "image/restore/file_access.hpp"
#include "os/small_file.hpp"
#include "os/system_error.hpp"

namespace ductile::image {

/// What the images of a host say about one description.
struct RestoredDescriptions::MergedDescription {
  FileDescription description;
  std::string name;
  /// Where to open the file. It differs from `name` if the file's contents are in the checkpoint.
  std::string path;
  std::string locks;
  bool is_first_sharer_here = false;
  bool are_all_sharers_here = true;
};

namespace {

/// One of the launcher's own descriptors.
struct HeldFile {
  int number = -1;
  bool has_same_flags = false;
  bool is_inherited = false;
  bool is_locked = false;
};

/// The launcher's own descriptors of the file at `path`, or of the saved device and inode if that path does
/// not exist.
std::vector<HeldFile> list_held(const FileDescription& description, const std::string& path) {
  constexpr int telling_flags = O_ACCMODE | O_APPEND | O_PATH;
  struct stat wanted {};
  if (::stat(path.c_str(), &wanted) != 0) {
    wanted.st_dev = description.device;
    wanted.st_ino = description.inode;
  }
  std::vector<HeldFile> held;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    struct stat status {};
    if (::fstat(number, &status) == 0 && status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino &&
        (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
      const std::string details =
          os::read_small_file(fmt::format("/proc/self/fdinfo/{}", number)).value_or("");
      held.push_back({.number = number,
                      .has_same_flags = ((::fcntl(number, F_GETFL) ^ description.flags) & telling_flags) == 0,
                      .is_inherited = (::fcntl(number, F_GETFD) & FD_CLOEXEC) == 0,
                      .is_locked = !lock_lines_of(details).empty()});
    }
  }
  return held;
}

/// Opens `path` with the description's flags. On failure the result is empty, and errno says why.
os::Descriptor open_like(const FileDescription& description, const std::string& path) {
  // A named pipe that has taken the file's place must not block the restart.
  os::Descriptor file(
      ::open(path.c_str(), (description.flags & ~(O_TMPFILE | O_NOFOLLOW)) | O_NONBLOCK | O_CLOEXEC));
  if (file) {
    ::fcntl(file.get(), F_SETFL, description.flags);
  }
  return file;
}

/// Tries for 2 s, because the processes of a job that has just been stopped or killed may need a moment to
/// exit and release the lock.
bool lock_with_retries(const os::Descriptor& file, const std::string& locks, const std::string& name,
                       LockOwner owner = LockOwner::description) {
  constexpr int attempts = 200;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (take_locks(file.get(), locks, owner) == 0) {
      return true;
    }
    if (errno != EWOULDBLOCK && errno != EACCES) {
      os::fail_with_errno(fmt::format("lock '{}'", name));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

[[noreturn]] void refuse_foreign_lock(const std::string& name) {
  fail(ErrorClass::other, "the job had a lock on '{}', and another process holds that now", name);
}

void require_free(const std::string& path, const std::string& locks) {
  // A file that is missing or not writable is no error here: the playback of the undo log checks for that.
  const int mode = ::access(path.c_str(), W_OK) == 0 ? O_RDWR : O_RDONLY;
  for (const LockOwner owner : {LockOwner::description, LockOwner::process}) {
    const os::Descriptor file =
        open_like({.flags = std::filesystem::is_directory(path) ? O_RDONLY : mode}, path);
    if (bool is_free = true;
        file && !error_of([&] { is_free = lock_with_retries(file, locks, path, owner); }) && !is_free) {
      refuse_foreign_lock(path);
    }
  }
}

}  // namespace

void require_free_locks(const ImageFile& image, bool with_inherited) {
  for (const RequiredFile& file : image.files()) {
    if (file.is_locked != 0) {
      require_free(image.text(file.path), image.text(file.locks));
    }
  }
  for (const FileDescription& description : image.descriptions()) {
    const std::string path = image.text(description.path);
    const std::string locks = image.text(description.locks);
    if (with_inherited && !locks.empty() &&
        std::ranges::none_of(list_held(description, path), &HeldFile::is_locked)) {
      require_free(path, locks);
    }
  }
}

DescriptionKey key_of(const FileDescription& description) {
  return {description.device, description.inode, description.number, description.flags};
}

RestoredDescriptions::RestoredDescriptions(std::span<const ImageFile> images,
                                           std::span<const std::size_t> restored,
                                           const RestoredObjects& objects, Options options) {
  std::map<DescriptionKey, MergedDescription> all;
  for (std::size_t index = 0; index < images.size(); ++index) {
    const ImageFile& image = images[index];
    const bool is_restored_here = std::ranges::count(restored, index) > 0;
    for (const FileDescription& seen : image.descriptions()) {
      if (seen.kind > FileDescription::Kind::file) {
        continue;
      }
      const MergedDescription first{
          seen, image.text(seen.path), {}, image.text(seen.locks), is_restored_here};
      MergedDescription& wanted = all.try_emplace(key_of(seen), first).first->second;
      wanted.description.offset = std::max(wanted.description.offset, seen.offset);
      wanted.description.is_used |= seen.is_used;
      wanted.are_all_sharers_here = wanted.are_all_sharers_here && is_restored_here;
      if (is_restored_here && seen.object != FileDescription::no_object) {
        wanted.path = path_for_others(objects.file_of(image.objects()[seen.object]));
      } else if (is_restored_here && wanted.path.empty()) {
        wanted.path = wanted.name;
      }
    }
  }
  for (const auto& [key, wanted] : all) {
    // A restart may put processes that shared a description on different hosts, but only if the description
    // was unused. Two hosts cannot share an offset, so only one of them reopens it.
    const bool is_for_this_host = wanted.are_all_sharers_here || (wanted.description.flags & O_APPEND) != 0 ||
                                  (wanted.is_first_sharer_here && !options.is_move);
    if (!wanted.path.empty() && is_for_this_host) {
      reopen(wanted, options);
    }
  }
}

void RestoredDescriptions::reopen(const MergedDescription& wanted, Options options) {
  const FileDescription& description = wanted.description;
  // The launcher may still hold the description: if it is the launcher that started the job, or was started
  // with the same redirection.
  const std::vector<HeldFile> held = description.kind == FileDescription::Kind::inherited
                                         ? list_held(description, wanted.path)
                                         : std::vector<HeldFile>();
  const bool has_lock_already = !wanted.locks.empty() && std::ranges::any_of(held, &HeldFile::is_locked);
  const auto own = std::ranges::find_if(held, [&](const HeldFile& file) {
    // A file that serves only as a lock may be open in another way now, as by `9>file` in place of flock(1).
    return has_lock_already ? file.is_locked && (file.has_same_flags || description.is_used == 0)
                            : file.has_same_flags && file.is_inherited && file.number == description.number;
  });
  os::Descriptor file = own != held.end() ? os::Descriptor(::fcntl(own->number, F_DUPFD_CLOEXEC, 0))
                                          : open_like(description, wanted.path);
  if (!file && description.is_used != 0) {
    os::fail_with_errno(fmt::format("open '{}', which the program had inherited", wanted.name));
  }
  if (!file) {
    warnings_.push_back(
        fmt::format("cannot open '{}', which the job had inherited and not used: {}; reading or "
                    "writing its descriptor will fail",
                    wanted.name, std::strerror(errno)));
    return;
  }
  if (options.may_be_locked_by_job || has_lock_already) {
    take_locks(file.get(), wanted.locks, LockOwner::description);
  } else if (!lock_with_retries(file, wanted.locks, wanted.name)) {
    refuse_foreign_lock(wanted.name);
  }
  ::lseek(file.get(), static_cast<off_t>(description.offset), SEEK_SET);
  files_[key_of(description)] = std::move(file);
}

os::Descriptor RestoredDescriptions::take_from_tree(const FileDescription& description) {
  auto entry = files_.extract(key_of(description));
  return entry ? std::move(entry.mapped()) : os::Descriptor();
}

std::vector<int> RestoredDescriptions::descriptors_for(const ImageFile& image) const {
  std::vector<int> descriptors;
  for (const FileDescription& description : image.descriptions()) {
    const auto file = files_.find(key_of(description));
    descriptors.push_back(file != files_.end() ? file->second.get() : -1);
  }
  return descriptors;
}

}  // namespace ductile::image
