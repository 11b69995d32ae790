#include "transport/shm/arena.hpp"

#include <cstdlib>
#include <cstring>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "os/processor.hpp"
#include "transport/channel/build_mark.hpp"

namespace ductile::transport::shm {

/// The start of the file.
struct Arena::Directory {
  static constexpr std::size_t max_mailboxes = 1 << 16;

  /// The number in the build mark of the first process to map the arena. It is at this offset in every
  /// release.
  std::atomic<std::uint32_t> build;
  /// The bytes that have been allocated after the directory.
  std::atomic<std::uint64_t> allocated;
  /// An open-addressed hash table.
  std::array<Mailbox, max_mailboxes> mailboxes;

  struct alignas(2 * cache_line) Processor {
    std::atomic<os::Nanoseconds> last_yield;
  };
  std::array<Processor, 1024> processors;
};

Arena::Arena(os::Descriptor file) : file_(std::move(file)) {
  static_assert(sizeof(Directory) < window_size);
  os::grow_memory_file(file_, sizeof(Directory));
  directory_ = reinterpret_cast<Directory*>(map(0));
  std::uint32_t found = 0;
  const auto own = static_cast<std::uint32_t>(std::strtoul(std::strrchr(build_mark(), '-') + 1, nullptr, 16));
  if (!directory_->build.compare_exchange_strong(found, own) && found != own) {
    fail(ErrorClass::other,
         "the job mixes two releases of Ductile: this process has build {:x}, and others have {:x}. "
         "A job that is to gain or replace processes must be run and restarted with the release that started "
         "it",
         own, found);
  }
}

Mailbox& Arena::mailbox(Address address) {
  // Neighbouring processes get neighbouring places, so that they touch few pages.
  constexpr std::size_t endpoint_stride = 251;
  const std::size_t home = number(address.process) + endpoint_stride * number(address.endpoint);
  const std::uint64_t wanted = key_of(address) + 1;
  for (std::size_t probe = 0; probe < Directory::max_mailboxes; ++probe) {
    Mailbox& candidate = directory_->mailboxes[(home + probe) % Directory::max_mailboxes];
    std::uint64_t owner = candidate.owner.load();
    if (owner == 0 && candidate.owner.compare_exchange_strong(owner, wanted)) {
      return candidate;
    }
    if (owner == wanted) {
      return candidate;
    }
  }
  fail(ErrorClass::no_mem, "a host can hold at most {} endpoints", Directory::max_mailboxes);
}

std::atomic<os::Nanoseconds>& Arena::last_yield_here() {
  return directory_->processors[os::current_processor() % directory_->processors.size()].last_yield;
}

Offset Arena::allocate(Bytes size) {
  const Bytes heap_start = round_up(sizeof(Directory), os::page_size());
  size = round_up(size, os::page_size());
  while (true) {
    const Bytes start = heap_start + directory_->allocated.fetch_add(size);
    const Bytes last = start + size - 1;
    if (last / window_size >= max_windows) {
      fail(ErrorClass::no_mem, "the host's {} GiB of shared memory for messages are used up",
           max_windows * window_size >> 30);
    }
    // A block across two windows would not be contiguous. Passing over it costs no memory.
    if (start / window_size == last / window_size) {
      os::grow_memory_file(file_, start + size);
      return Offset{start};
    }
  }
}

void Arena::populate(Offset offset, Bytes size) {
  os::populate(file_, number(offset), {at(offset), size});
}

std::byte* Arena::map(std::size_t window) {
  const std::lock_guard lock(mapping_mutex_);
  if (windows_[window].load() == nullptr) {
    // A tool that reads all memory, such as a leak checker, gets SIGBUS beyond the file's end. But a job that
    // fits within `ulimit -f` must run even if the window does not.
    error_of([&] { os::grow_memory_file(file_, (window + 1) * window_size); });
    windows_[window] = mappings_.emplace_back(file_, window * window_size, window_size).data();
  }
  return windows_[window];
}

}  // namespace ductile::transport::shm
