#include "transport/shm/shared_heap.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <numeric>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "os/random.hpp"
#include "os/small_file.hpp"
#include "os/this_process.hpp"

namespace ductile::transport::shm {

SharedHeap& SharedHeap::instance() {
  static auto& never_destroyed = *new SharedHeap;
  return never_destroyed;
}

std::string SharedHeap::label_of(std::uint64_t heap_id) {
  return fmt::format("ductile-heap-{:x}", heap_id);
}

void* SharedHeap::try_allocate(Bytes size, Bytes alignment) {
  // Each block takes a mapping, of which a process may have some 65,000.
  constexpr std::size_t most_blocks = 1024;
  const std::lock_guard lock(mutex_);
  if (is_private_ || blocks_.size() >= most_blocks || std::max(size, alignment) > os::memory_capacity()) {
    return nullptr;
  }
  size = round_up(size, os::page_size());
  std::optional<Block> block = take_spare(size, alignment);
  if (!block && error_of([&] { block = add_block(size, alignment); })) {
    return nullptr;
  }
  std::byte* start = block->mapping.data();
  blocks_.emplace(start, std::move(*block));
  return start;
}

std::optional<SharedHeap::Block> SharedHeap::take_spare(Bytes size, Bytes alignment) {
  const auto spare = std::ranges::find_if(spares_, [&](const Block& block) {
    return block.size >= size && block.size <= 2 * size &&
           reinterpret_cast<std::uintptr_t>(block.mapping.data()) % alignment == 0;
  });
  if (spare == spares_.end()) {
    return std::nullopt;
  }
  Block block = std::move(*spare);
  spares_.erase(spare);
  return block;
}

SharedHeap::Block SharedHeap::add_block(Bytes size, Bytes alignment) {
  if (!file_) {
    id_ = os::random_number() | 1;
    file_ = os::create_memory_file(label_of(id_).c_str());
    ::pthread_atfork([] { instance().begin_fork(); }, [] { instance().wait_for_child(); },
                     [] { instance().copy_in_child(); });
    is_used_ = true;
  }
  const Bytes length = size + Block::tail_size();
  // The first gap that fits, so that the file, which peers map whole, stays small.
  Bytes offset = 0;
  for (auto part = parts_.begin(); part != parts_.end() && part->first - offset < length; ++part) {
    offset = part->first + part->second;
  }
  os::grow_memory_file(file_, offset + length);
  Block block{os::Mapping(file_, offset, length, alignment), offset, size};
  ::madvise(block.mapping.data(), length, MADV_DODUMP);
  parts_.emplace(offset, length);
  return block;
}

bool SharedHeap::try_free(void* start) {
  constexpr Bytes most_spare_bytes = 32 * mebibyte;
  const std::lock_guard lock(mutex_);
  auto entry = blocks_.extract(static_cast<std::byte*>(start));
  if (entry && !is_private_) {
    if (Block& block = entry.mapped(); block.size <= most_spare_bytes && block.is_intact()) {
      spares_.push_back(std::move(block));
    } else {
      release(block);
    }
    Bytes total = std::transform_reduce(spares_.begin(), spares_.end(), Bytes{0}, std::plus(),
                                        [](const Block& spare) { return spare.size; });
    for (; total > most_spare_bytes; spares_.erase(spares_.begin())) {
      total -= spares_.front().size;
      release(spares_.front());
    }
  }
  return !entry.empty();
}

void SharedHeap::release(const Block& block) {
  os::empty_memory_file(file_, block.offset, block.size + Block::tail_size());
  parts_.erase(block.offset);
}

std::optional<SharedHeap::Place> SharedHeap::find(std::span<const std::byte> buffer) {
  if (!is_used_) {
    return std::nullopt;
  }
  const std::lock_guard lock(mutex_);
  const auto after = blocks_.upper_bound(buffer.data());
  if (after == blocks_.begin()) {
    return std::nullopt;
  }
  const auto& [start, block] = *std::prev(after);
  const auto within = static_cast<Bytes>(buffer.data() - start);
  return within + buffer.size() <= block.size && block.is_intact()
             ? std::optional(Place{id_, file_.get(), block.offset + within})
             : std::nullopt;
}

void SharedHeap::begin_fork() {
  mutex_.lock();
  std::array ends{-1, -1};
  if (!is_private_ && !blocks_.empty() && ::pipe2(ends.data(), O_CLOEXEC) == 0) {
    fork_pipe_ = {os::Descriptor(ends[0]), os::Descriptor(ends[1])};
  }
}

void SharedHeap::wait_for_child() {
  const int error_of_fork = errno;
  fork_pipe_[1] = {};
  char nothing = 0;
  while (fork_pipe_[0] && ::read(fork_pipe_[0].get(), &nothing, 1) < 0 && errno == EINTR) {
  }
  fork_pipe_[0] = {};
  mutex_.unlock();
  errno = error_of_fork;
}

/// Only the pages that exist are read, and the new ones take the address space of the old.
bool SharedHeap::try_make_private(std::span<std::byte> pages, Bytes offset) const {
  if (::mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    return false;
  }
  const auto first = static_cast<off_t>(offset);
  const auto end = static_cast<off_t>(offset + pages.size());
  for (off_t data = ::lseek(file_.get(), first, SEEK_DATA); data >= 0 && data < end;) {
    const off_t hole = std::min(::lseek(file_.get(), data, SEEK_HOLE), end);
    const ssize_t size = ::pread(file_.get(), &pages[data - first], hole - data, data);
    if (size <= 0) {
      return false;
    }
    data = ::lseek(file_.get(), data + size, SEEK_DATA);
  }
  return true;
}

/// It goes by the kernel's list of mappings, since the program may have replaced parts of a block.
bool SharedHeap::try_make_all_private() const {
  const auto table = os::read_small_file("/proc/self/maps");
  if (!table) {
    return false;
  }
  const std::string name = "/memfd:" + label_of(id_) + " ";
  for (std::size_t at = table->find(name); at != std::string::npos; at = table->find(name, at + 1)) {
    char* field = nullptr;
    const Bytes start = std::strtoull(&(*table)[table->rfind('\n', at) + 1], &field, 16);
    const Bytes end = std::strtoull(field + 1, &field, 16);
    const Bytes offset = std::strtoull(field + std::strlen(" rw-s"), nullptr, 16);
    if (!try_make_private({reinterpret_cast<std::byte*>(start), end - start}, offset)) {
      return false;
    }
  }
  return true;
}

void SharedHeap::copy_in_child() {
  spares_.clear();
  if (!is_private_ && !blocks_.empty() && !(fork_pipe_[1] && try_make_all_private())) {
    constexpr std::string_view text =
        "ductile: a forked child lacks the memory or descriptors for its copy of MPI_Alloc_mem's blocks\n";
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
    ::_exit(EXIT_FAILURE);
  }
  is_private_ = true;
  is_used_ = false;
  file_ = {};
  fork_pipe_ = {};
  mutex_.unlock();
}

}  // namespace ductile::transport::shm
