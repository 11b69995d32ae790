#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/descriptor.hpp"

namespace ductile::transport::fabric {

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  bool contains(AddressRange other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(AddressRange other) const { return begin < other.end && other.begin < end; }
};

/// Learns from the kernel when addresses get other pages: by munmap, mremap, brk, a mapping over them, or
/// madvise, whoever calls those and however. It uses userfaultfd for its events alone, and no access ever
/// faults to it. A process has one at a time. Any thread may use it.
class MappingWatch : Pinned {
 public:
  /// Null before Linux 5.19, whose pinned pages can also be replaced by a copy on writing, and where the
  /// system refuses userfaultfd.
  static std::unique_ptr<MappingWatch> try_start();

  explicit MappingWatch(os::Descriptor events);
  ~MappingWatch();

  /// It fails for memory whose pages can change unannounced, as those of a file do.
  bool try_watch(AddressRange range);
  /// Whether `review` is sure to have told of every change to a range that has been watched.
  bool is_accounted_for(AddressRange range) const;

  /// Shows the changes after the first `seen`, and counts them there.
  void review(std::uint64_t& seen, FunctionRef<void(AddressRange)> on_change);
  bool has_news(std::uint64_t seen) const { return count_.load(std::memory_order_relaxed) != seen; }

 private:
  bool try_register(AddressRange range) const;
  void take_events();

  os::Descriptor events_;
  os::Descriptor stop_;
  /// A page of no other use, on which the kernel can be asked whether a change is under way.
  AddressRange sentinel_;
  /// A thread that changes a mapping waits for this watch's thread, perhaps within malloc. So nobody
  /// allocates while holding this.
  std::mutex mutex_;
  std::array<AddressRange, 256> latest_;
  std::atomic<std::uint64_t> count_{0};
  std::thread thread_;
};

}  // namespace ductile::transport::fabric
