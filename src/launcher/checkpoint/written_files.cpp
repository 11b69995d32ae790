#include "launcher/checkpoint/written_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/error_of.hpp"
#include "os/this_process.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

using undo::WrittenFile;

constexpr std::uint64_t most_listed = 2000;
/// A checksum tells a file that was copied or touched from one that was changed.
constexpr Bytes largest_checksummed = 16 * kibibyte;
constexpr os::Nanoseconds longest_search = 100 * os::millisecond;

/// The files that mpiexec has open, such as the job script's output and the events file, change without the
/// ranks.
std::set<std::string> list_own_open_files() {
  std::set<std::string> paths;
  std::error_code gone;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
    paths.insert(std::filesystem::read_symlink(descriptor, gone));
  }
  return paths;
}

/// Says whether the file is still there.
bool try_to_examine(WrittenFile& file) {
  const std::optional<undo::Stamp> before = std::exchange(file.stamp, std::nullopt);
  error_of([&] {
    const std::optional<undo::FileStatus> status = undo::examine(file.path);
    file.stamp = status && S_ISREG(status->mode) ? std::optional(status->stamp) : std::nullopt;
    if (file.stamp != before) {
      file.checksum.reset();
    }
    if (file.stamp && !file.checksum && file.stamp->size <= largest_checksummed) {
      file.checksum = undo::open_job_file(file.path).checksum(file.stamp->size);
    }
  });
  return file.stamp.has_value();
}

}  // namespace

void WrittenFiles::note(WrittenFile file) {
  if (file.use == WrittenFile::Use::removed) {
    entries_.erase({file.host, file.path});
    return;
  }
  auto& [known, serial] = entries_[{file.host, file.path}];
  // A file of unknown use may have been reshaped, so a later report of appending does not change its use.
  file.use = std::max(file.use, known.use);
  file.is_reused = file.is_reused || known.is_reused;
  known = std::move(file);
  serial = ++last_serial_;
  if (entries_.size() > 2 * most_listed) {
    std::vector<std::uint64_t> serials;
    std::ranges::transform(entries_, std::back_inserter(serials),
                           [](const auto& entry) { return entry.second.serial; });
    std::ranges::sort(serials);
    std::erase_if(entries_, [oldest = serials[most_listed]](const auto& entry) {
      return entry.second.serial < oldest;
    });
  }
}

void WrittenFiles::search(const SavedLaunch& launch) {
  namespace fs = std::filesystem;
  const os::Nanoseconds deadline = os::now() + longest_search;
  std::error_code error;
  std::set<fs::path> tops;
  for (const PortableProgram& program : launch.programs) {
    tops.insert(fs::canonical(program.directory, error));
  }
  for (std::deque<fs::path> folders(tops.begin(), tops.end()); !folders.empty(); folders.pop_front()) {
    for (fs::directory_iterator entry(folders.front(), error); entry != end(entry) && os::now() < deadline;
         entry.increment(error)) {
      const fs::path& path = entry->path();
      struct stat status {};
      ::lstat(path.c_str(), &status);
      if (S_ISDIR(status.st_mode) && path != launch.directory && path.extension() != ".checkpoint") {
        folders.push_back(path);
      } else if (S_ISREG(status.st_mode) &&
                 status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec >= launch.date) {
        note({.path = path, .use = WrittenFile::Use::unknown});
      }
    }
  }
}

std::vector<WrittenFile> WrittenFiles::take_stock() {
  const std::set<std::string> own = list_own_open_files();
  std::vector<WrittenFile> files;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    WrittenFile& file = entry->second.file;
    const bool is_elsewhere = !file.host.empty() && file.host != os::host_name();
    if (!own.contains(file.path) && (is_elsewhere || try_to_examine(file))) {
      files.push_back(file);
      ++entry;
    } else {
      entry = entries_.erase(entry);
    }
  }
  return files;
}

void WrittenFiles::reset(const std::vector<WrittenFile>& files) {
  entries_.clear();
  for (const WrittenFile& file : files) {
    note(file);
  }
}

std::vector<WrittenFile> list_written_files(const Manifest& manifest, const SavedLaunch& launch) {
  std::vector<WrittenFile> files = manifest.written_files;
  for (WrittenFile& file : files) {
    file.path = launch.relocation.apply(file.path);
  }
  return files;
}

}  // namespace ductile::launcher
