#include "undo/log/log_segments.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "os/small_file.hpp"
#include "os/system_error.hpp"
#include "undo/log/log_file.hpp"

namespace ductile::undo {
namespace {

constexpr const char* mark_name = "/complete";
constexpr const char* closed_name = "/closed";
constexpr const char* return_name = "/returning";

}  // namespace

std::string LogSegments::path_of(std::uint32_t segment) const {
  return fmt::format("{}/{:06}", folder_, segment);
}

std::vector<std::uint32_t> LogSegments::list() const {
  std::vector<std::uint32_t> numbers;
  for (const std::filesystem::path& path : list_folder(folder_)) {
    const auto number = static_cast<std::uint32_t>(std::strtoul(path.filename().c_str(), nullptr, 10));
    if (path == path_of(number)) {
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<std::string> LogSegments::list_logs(std::uint32_t segment) const {
  std::vector<std::string> logs;
  for (const std::filesystem::path& path : list_folder(path_of(segment))) {
    if (path.extension() == log_extension) {
      logs.push_back(path);
    }
  }
  return logs;
}

std::multimap<std::uint64_t, std::string> LogSegments::list_kept_links(std::uint32_t end) const {
  std::multimap<std::uint64_t, std::string> links;
  for (const std::uint32_t segment : list()) {
    if (segment >= end || examine(path_of(segment) + closed_name)) {
      continue;
    }
    for (const std::filesystem::path& path : list_folder(path_of(segment))) {
      const std::string extension = path.extension();
      if (const std::uint64_t inode = extension.empty() ? 0 : std::strtoull(&extension[1], nullptr, 10)) {
        links.emplace(inode, path);
      }
    }
  }
  return links;
}

void LogSegments::close_kept_links(std::uint32_t end) const {
  for (const std::uint32_t segment : list()) {
    if (segment < end) {
      write_durably(path_of(segment) + closed_name, "");
    }
  }
}

std::vector<std::string> LogSegments::find_kept_links(const FileStatus& file) const {
  const std::multimap<std::uint64_t, std::string> all = list_kept_links();
  std::vector<std::string> links;
  for (auto [link, end] = all.equal_range(file.stamp.inode); link != end; ++link) {
    if (const std::optional<FileStatus> status = examine(link->second);
        status && status->is_same_file(file)) {
      links.push_back(link->second);
    }
  }
  return links;
}

void LogSegments::create(std::uint32_t segment) const {
  create_folder(folder_);
  // A folder that lacks the mark would spoil the checkpoints before it.
  const std::string unfinished = folder_ + "/new";
  create_folder(unfinished);
  write_durably(unfinished + mark_name, "no change is missing\n");
  remove(segment);
  os::check(::rename(unfinished.c_str(), path_of(segment).c_str()),
            fmt::format("create '{}'", path_of(segment)));
  make_durable(folder_);
}

void LogSegments::remove(std::uint32_t segment) const {
  // The segment is renamed first, since half of one would be played back wrongly. On NFS a file that a lost
  // host has open may outlast the removal.
  const std::string discarded = fmt::format("{}/removed-{}", folder_, os::now());
  if (::rename(path_of(segment).c_str(), discarded.c_str()) != 0 && errno != ENOENT) {
    os::fail_with_errno(fmt::format("remove '{}'", path_of(segment)));
  }
  for (const std::filesystem::path& path : list_folder(folder_)) {
    if (std::error_code ignored; path.filename().string().starts_with("removed-")) {
      std::filesystem::remove_all(path, ignored);
    }
  }
}

void LogSegments::require_complete(std::uint32_t first) const {
  const std::vector<std::uint32_t> numbers = list();
  const std::optional<Return> unfinished = find_unfinished_return();
  const bool is_listed = std::ranges::binary_search(numbers, first);
  if (numbers.empty() && !unfinished) {
    fail(ErrorClass::other, "its undo log '{}' is missing", folder_);
  }
  if (unfinished ? unfinished->segment < first : !is_listed && numbers.front() < first) {
    fail(ErrorClass::other, "the job's files have been taken back to a time before it");
  }
  if (!is_listed && (!unfinished || unfinished->segment != first)) {
    fail(ErrorClass::other, "its undo log '{}' is missing", path_of(first));
  }
  for (const std::uint32_t segment : numbers) {
    if (segment >= first && examine(path_of(segment) + mark_name).value_or(FileStatus()).stamp.size == 0) {
      fail(ErrorClass::other, "the job has changed files since while its undo log could not be written");
    }
  }
}

std::optional<LogSegments::Return> LogSegments::find_unfinished_return() const {
  const std::optional<std::string> text = os::read_small_file((folder_ + return_name).c_str());
  if (!text) {
    return std::nullopt;
  }
  return Return{static_cast<std::uint32_t>(std::strtoul(text->c_str(), nullptr, 10)),
                text->substr(text->find(' ') + 1)};
}

void LogSegments::begin_return(const Return& intent) const {
  write_durably(folder_ + return_name, fmt::format("{} {}", intent.segment, intent.aside));
}

void LogSegments::finish_return(std::uint32_t segment) const {
  // The newest segments go first. The oldest records count, so those that are left at any moment lead to the
  // same files.
  const std::vector<std::uint32_t> numbers = list();
  for (auto later = numbers.rbegin(); later != numbers.rend() && *later > segment; ++later) {
    remove(*later);
  }
  if (!list_logs(segment).empty() || !examine(path_of(segment))) {
    create(segment);
  } else {
    // Files that were made before the return, as by copying the run directory, are older than the segment.
    const std::string mark = path_of(segment) + mark_name;
    os::check(::utimensat(AT_FDCWD, mark.c_str(), nullptr, 0), fmt::format("renew '{}'", mark));
  }
  if (::unlink((folder_ + return_name).c_str()) == 0) {
    make_durable(folder_);
  }
}

CompletenessMark::CompletenessMark(const std::string& segment)
    : file_(os::check(::open((segment + mark_name).c_str(), O_WRONLY | O_CLOEXEC),
                      fmt::format("open '{}{}'", segment, mark_name))),
      date_(examine(file_).stamp.modified) {}

void CompletenessMark::withdraw() const {
  if (::ftruncate(file_.get(), 0) == 0) {
    ::fsync(file_.get());
  }
}

}  // namespace ductile::undo
