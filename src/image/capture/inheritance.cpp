#include "image/capture/inheritance.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "image/text_scanner.hpp"
#include "os/clock.hpp"

namespace ductile::image {
namespace {

/// What changes when a descriptor is used.
struct Usage {
  FileId identity;
  off_t offset = 0;
  /// The time of modification reveals a `pwrite`, which moves no offset. It is 0 unless the descriptor can
  /// overwrite, since other programs may append to a log.
  os::Nanoseconds modified = 0;

  bool operator==(const Usage&) const = default;
};

struct InitialFile {
  int number = -1;
  Usage at_start;
  bool was_used_before_restart = false;
};

/// This list is never freed, since a checkpoint may be written while another thread runs the exit handlers.
std::span<InitialFile> inherited_files;

/// The result is empty unless the descriptor is of a regular file or a directory.
Usage measure_usage(int number) {
  struct stat status {};
  if (::fstat(number, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
    return {};
  }
  const int flags = ::fcntl(number, F_GETFL);
  const bool writes_in_place = (flags & O_ACCMODE) != O_RDONLY && (flags & O_APPEND) == 0;
  return {{status.st_dev, status.st_ino},
          ::lseek(number, 0, SEEK_CUR),
          writes_in_place ? status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec : 0};
}

/// kcmp tells whether two descriptors share a description, but containers forbid it. There, each sharer sets
/// the same mark on the description. The mark is its signal for asynchronous input (F_SETSIG), which has no
/// effect on a file.
int mark_for(int number_in_launcher) {
  constexpr int signal_count = 64;
  return 1 + number_in_launcher % signal_count;
}

void mark_unless_comparable(int number, int number_in_launcher) {
  if (::syscall(SYS_kcmp, os::real_pid(), os::real_pid(), KCMP_FILE, number, number) != 0) {
    ::fcntl(number, F_SETSIG, mark_for(number_in_launcher));
  }
}

bool shares_description_with_launcher(CaptureContext& context, pid_t launcher, const OpenFile& file,
                                      int number) {
  const long order = ::syscall(SYS_kcmp, os::real_pid(), launcher, KCMP_FILE, file.number, number);
  if (order >= 0 || errno == EBADF) {
    return order == 0;
  }
  if (::fcntl(file.number, F_GETSIG) != mark_for(number) || !is_open_in_launcher(launcher, file, number)) {
    return false;
  }
  TextScanner details(context.read_file(ShortPath("/proc/./{}/fdinfo/{}", launcher, number)));
  const auto offset = static_cast<off_t>(details.after("pos:").number());
  const auto flags = static_cast<int>(details.after("flags:").number(8));
  return offset == file.offset && (flags & ~O_CLOEXEC) == file.flags;
}

}  // namespace

void note_inherited_files() {
  static auto* const found = new std::vector<InitialFile>;
  found->clear();
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir("/proc/self/fd"), ::closedir);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    const auto number = static_cast<int>(TextScanner(entry->d_name).number());
    if (entry->d_name[0] == '.' || (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0) {
      continue;
    }
    if (const Usage usage = measure_usage(number); usage.identity != FileId{}) {
      found->push_back({number, usage});
      mark_unless_comparable(number, number);
    }
  }
  inherited_files = *found;
}

void note_restored_files(std::span<const OpenFile> files, const std::int32_t* numbers_in_launcher) {
  // Measure the files again, since their inodes may have changed. The list cannot have grown since the
  // process was started.
  std::size_t count = 0;
  for (const OpenFile& file : files) {
    if (file.kind == OpenFile::Kind::inherited && count < inherited_files.size()) {
      inherited_files[count++] = {file.number, measure_usage(file.number), file.is_used};
      mark_unless_comparable(file.number, std::max(numbers_in_launcher[file.link], 0));
    }
  }
  inherited_files = inherited_files.first(count);
}

bool is_open_in_launcher(pid_t launcher, const OpenFile& file, int number) {
  struct stat status {};
  return ::stat(ShortPath("/proc/./{}/fd/{}", launcher, number), &status) == 0 &&
         FileId{status.st_dev, status.st_ino} == file.identity;
}

bool is_passed_on_by_launcher(CaptureContext& context, pid_t launcher, int number) {
  TextScanner details(context.read_file(ShortPath("/proc/./{}/fdinfo/{}", launcher, number)));
  return (details.after("flags:").number(8) & O_CLOEXEC) == 0;
}

int find_number_in_launcher(CaptureContext& context, pid_t launcher, const OpenFile& file) {
  const auto is_same_file = [&](const InitialFile& other) {
    return other.at_start.identity == file.identity;
  };
  const ShortPath descriptors("/proc/./{}/fd", launcher);
  if (std::ranges::none_of(inherited_files, is_same_file) || ::access(descriptors, R_OK) != 0) {
    return -1;
  }
  for (const int number : context.list_numbers(descriptors)) {
    if (shares_description_with_launcher(context, launcher, file, number)) {
      return number;
    }
  }
  return -1;
}

bool has_been_used(const OpenFile& file) {
  const Usage now = measure_usage(file.number);
  // The program may have moved the descriptor to another number.
  const bool is_in_place = std::ranges::any_of(inherited_files, [&](const InitialFile& other) {
    return other.number == file.number && other.at_start.identity == file.identity;
  });
  return std::ranges::none_of(inherited_files, [&](const InitialFile& other) {
    return (other.number == file.number || !is_in_place) && other.at_start == now &&
           !other.was_used_before_restart;
  });
}

}  // namespace ductile::image
