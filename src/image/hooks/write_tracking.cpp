#include "image/hooks/write_tracking.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "image/page_scan.hpp"
#include "os/random.hpp"
#include "os/raw_system_call.hpp"

namespace ductile::image {
namespace {

constinit struct {
  std::atomic<int> descriptor{-1};
  /// The program may have closed the descriptor, and have another of that number.
  ino_t inode = 0;
  std::atomic<bool> has_ended{false};
  Lineage lineage;
} tracking;

bool is_own_tracker(int descriptor) {
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 && status.st_ino == tracking.inode &&
         (status.st_mode & S_IFMT) != S_IFSOCK;
}

/// Closing the last descriptor unregisters all mappings, and lifts all protection.
void close_tracker() {
  if (const int descriptor = tracking.descriptor.exchange(-1);
      descriptor >= 0 && is_own_tracker(descriptor)) {
    ::close(descriptor);
  }
}

/// The descriptor gets a high number, so that the program's next ones are what they would have been.
int open_tracker() {
  constexpr int user_mode_only = 1;
  constexpr std::uint64_t resolves_faults_itself = 1 << 15 | 1 << 13;
  const auto opened = static_cast<int>(os::raw_system_call(SYS_userfaultfd, {O_CLOEXEC | user_mode_only}));
  if (opened < 0) {
    return -1;
  }
  uffdio_api request{.api = UFFD_API, .features = resolves_faults_itself};
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const int descriptor =
      ::ioctl(opened, UFFDIO_API, &request) == 0
          ? ::fcntl(opened, F_DUPFD_CLOEXEC, std::min<rlim_t>(limit.rlim_cur, 1024) * 7 / 8)
          : -1;
  ::close(opened);
  struct stat status {};
  ::fstat(descriptor, &status);
  tracking.inode = status.st_ino;
  return descriptor;
}

void* mremap_despite_tracking(void* start, std::size_t old_size, std::size_t size, int flags, void* target) {
  const auto call = [&] { return original<mremap_despite_tracking>(start, old_size, size, flags, target); };
  void* result = call();
  if (result == MAP_FAILED && errno == EFAULT && tracking.descriptor >= 0) {
    end_write_tracking();
    result = call();
  }
  return result;
}

}  // namespace

Redirections tracking_redirections() {
  ::pthread_atfork(nullptr, nullptr, [] {
    close_tracker();
    tracking.lineage = {};
  });
  return {redirect_to<mremap_despite_tracking>("mremap")};
}

void end_write_tracking() {
  tracking.has_ended = true;
  close_tracker();
}

int begin_tracked_capture(Lineage& lineage) {
  tracking.lineage.key = tracking.lineage.key != 0 ? tracking.lineage.key : os::random_number() | 1;
  ++tracking.lineage.serial;
  lineage = tracking.lineage;
  if (!tracking.has_ended && !is_own_tracker(tracking.descriptor)) {
    tracking.descriptor = open_tracker();
  }
  return tracking.descriptor;
}

void forget_write_tracking() {
  ::close(tracking.descriptor.exchange(-1));
}

bool try_to_track(std::uint64_t start, std::uint64_t size, bool was_tracked) {
  // As in the headers of Linux 5.7.
  constexpr std::uint64_t mode_to_protect = 2;
  using Protection = std::array<std::uint64_t, 3>;
  constexpr auto set_protection = _IOWR(UFFDIO, 6, Protection);
  uffdio_register request{.range = {start, size}, .mode = mode_to_protect};
  // Before Linux 6.13, pages that `mremap` has moved out of a tracked mapping still look protected.
  Protection none{start, size, 0};
  return ::ioctl(tracking.descriptor, UFFDIO_REGISTER, &request) == 0 &&
         (was_tracked || ::ioctl(tracking.descriptor, set_protection, &none) == 0);
}

PageSet protect_written_pages(int page_map, std::uint64_t start, std::uint64_t size) {
  PageSet written;
  const auto add = [&](std::uint64_t first, std::uint64_t end) {
    for (; first < end; first += page) {
      written.add((first - start) / page);
    }
  };
  if (!scan_written_pages(page_map, start, start + size, ScanEffect::protect, add)) {
    add(start, start + size);
  }
  return written;
}

}  // namespace ductile::image
