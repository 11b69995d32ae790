#include "transport/fabric/mapping_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <optional>
#include <string_view>

#include "base/checked.hpp"
#include "os/background_thread.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"

namespace ductile::transport::fabric {
namespace {

constinit std::atomic<int> open_events{-1};

/// While a child held the descriptor, the kernel would go on waiting for events to be read.
void close_in_child() {
  ::close(open_events.exchange(-1));
}

/// The mappings that hold the range, if each is anonymous and private, or a memory file of Ductile's, which
/// frees no page that is mapped.
std::optional<AddressRange> find_plain_mappings(AddressRange range) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  AddressRange whole = range;
  std::array<char, PATH_MAX + 128> line{};
  while (maps && std::fgets(line.data(), line.size(), maps.get()) != nullptr) {
    AddressRange mapping;
    std::uint64_t inode = 0;
    int name = 0;
    // NOLINTNEXTLINE(cert-err34-c)
    std::sscanf(line.data(), "%" SCNxPTR "-%" SCNxPTR " %*s %*s %*s %" SCNu64 " %n", &mapping.begin,
                &mapping.end, &inode, &name);
    if (!mapping.overlaps(range)) {
      continue;
    }
    const std::string_view path(&line[name]);
    if (!path.starts_with("/memfd:ductile-") && (inode != 0 || path.starts_with('/'))) {
      break;
    }
    whole = {std::min(whole.begin, mapping.begin), mapping.end};
    if (whole.contains(range)) {
      return whole;
    }
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<MappingWatch> MappingWatch::try_start() {
  // UFFD_USER_MODE_ONLY and UFFD_FEATURE_WP_HUGETLBFS_SHMEM, which the headers of Linux 4.18 lack.
  constexpr int user_mode_only = 1;
  constexpr int any_kind_of_memory = 1 << 12;
  os::Descriptor events(
      static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | user_mode_only)));
  uffdio_api request{.api = UFFD_API,
                     .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                 UFFD_FEATURE_EVENT_REMAP | any_kind_of_memory};
  const bool is_possible = events && open_events < 0 && ::ioctl(events.get(), UFFDIO_API, &request) == 0;
  return is_possible ? std::make_unique<MappingWatch>(std::move(events)) : nullptr;
}

MappingWatch::MappingWatch(os::Descriptor events)
    : events_(std::move(events)), stop_(os::check(::eventfd(0, EFD_CLOEXEC), "create an event counter")) {
  [[maybe_unused]] static const int once = ::pthread_atfork(nullptr, nullptr, close_in_child);
  void* page = ::mmap(nullptr, os::page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sentinel_ = {reinterpret_cast<std::uintptr_t>(page),
               reinterpret_cast<std::uintptr_t>(page) + os::page_size()};
  thread_ = os::make_background_thread([this] { take_events(); });
  open_events = events_.get();
  try_register(sentinel_);
}

MappingWatch::~MappingWatch() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
  ::munmap(reinterpret_cast<void*>(sentinel_.begin), os::page_size());
}

void MappingWatch::take_events() {
  std::array watched{pollfd{.fd = events_.get(), .events = POLLIN},
                     pollfd{.fd = stop_.get(), .events = POLLIN}};
  while (::poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
    // Reading lets the thread go on that has made the change, so the change is noted under the same lock.
    const std::lock_guard lock(mutex_);
    if (uffd_msg event{}; ::read(events_.get(), &event, sizeof event) == sizeof event) {
      const auto& [from, to, size] = event.arg.remap;
      latest_[count_++ % latest_.size()] = event.event == UFFD_EVENT_REMAP
                                               ? AddressRange{from, from + size}
                                               : AddressRange{event.arg.remove.start, event.arg.remove.end};
    }
  }
  // Close the descriptor first: this thread's exit changes mappings, and nobody would read those events.
  open_events = -1;
  events_ = {};
}

bool MappingWatch::try_register(AddressRange range) const {
  const std::uintptr_t begin = range.begin / os::page_size() * os::page_size();
  uffdio_register request{.range = {begin, round_up(range.end, os::page_size()) - begin},
                          .mode = UFFDIO_REGISTER_MODE_WP};
  // Only hugetlbfs lacks UFFDIO_ZEROPAGE, so this refuses its mappings.
  return ::ioctl(events_.get(), UFFDIO_REGISTER, &request) == 0 &&
         (request.ioctls >> _UFFDIO_ZEROPAGE & 1) != 0;
}

bool MappingWatch::try_watch(AddressRange range) {
  // To watch a part of a mapping would split it, and mremap refuses a range that spans two.
  const std::optional<AddressRange> mappings = find_plain_mappings(range);
  return mappings && try_register(*mappings);
}

bool MappingWatch::is_accounted_for(AddressRange range) const {
  // This fails from the start of a change until its event has been read. Another thread may have mapped the
  // same addresses anew in that time.
  uffdio_writeprotect nothing{.range = {sentinel_.begin, os::page_size()},
                              .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  // shmat replaces pages with no event, by a mapping that cannot be registered.
  return ::ioctl(events_.get(), UFFDIO_WRITEPROTECT, &nothing) == 0 && try_register(range);
}

void MappingWatch::review(std::uint64_t& seen, FunctionRef<void(AddressRange)> on_change) {
  for (std::unique_lock lock(mutex_); seen != count_; lock.lock()) {
    const bool has_missed_some = count_ - seen > latest_.size();
    const AddressRange change =
        has_missed_some ? AddressRange{0, UINTPTR_MAX} : latest_[seen % latest_.size()];
    seen = has_missed_some ? count_.load() : seen + 1;
    lock.unlock();
    on_change(change);
  }
}

}  // namespace ductile::transport::fabric
