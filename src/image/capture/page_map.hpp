#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "image/capture_context.hpp"
#include "image/format.hpp"
#include "os/page_size.hpp"

namespace ductile::image {

/// Those pages of a region that fall into one block.
struct MemoryRange {
  std::uint64_t start() const { return reinterpret_cast<std::uint64_t>(address); }

  std::byte* address;
  std::uint64_t size;
};

/// What Linux tells of the pages of a range. One of the kernel's pages may be several of an image's.
class PageStates {
 public:
  /// `page_map` is /proc/self/pagemap.
  PageStates(CaptureContext& context, int page_map, MemoryRange range) : range_(range) {
    const std::uint64_t size = range.size / os::page_size() * sizeof entries_[0];
    const std::uint64_t offset = range.start() / os::page_size() * sizeof entries_[0];
    if (::pread(page_map, entries_.data(), size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size)) {
      context.check(-1, "read /proc/self/pagemap");
    }
  }

  /// Those that are mapped in, or are in swap space.
  PageSet in_use() const {
    return select(
        [](std::uint64_t entry) { return (entry & (present | swapped)) != 0 && (entry & guard) == 0; });
  }

  /// Those of them that are not a file's, so that the process has written them.
  PageSet own() const {
    return in_use().without(select([](std::uint64_t entry) { return (entry & of_file) != 0; }));
  }

  /// Those that nobody has written since they were protected. The page of zeros that stands in for a
  /// discarded one is not exclusive.
  PageSet unwritten() const {
    constexpr std::uint64_t all = present | exclusive | is_protected;
    return select([](std::uint64_t entry) { return (entry & all) == all; });
  }

  static PageSet find_resident(CaptureContext& context, MemoryRange range) {
    std::array<unsigned char, pages_per_block> residence;
    context.check(::mincore(range.address, range.size, residence.data()), "find the pages of shared memory");
    return select(range, [&](std::uint64_t index) { return (residence[index] & 1) != 0; });
  }

 private:
  static constexpr std::uint64_t present = std::uint64_t{1} << 63;
  static constexpr std::uint64_t swapped = std::uint64_t{1} << 62;
  static constexpr std::uint64_t of_file = std::uint64_t{1} << 61;
  static constexpr std::uint64_t guard = std::uint64_t{1} << 58;
  static constexpr std::uint64_t is_protected = std::uint64_t{1} << 57;
  static constexpr std::uint64_t exclusive = std::uint64_t{1} << 56;

  static PageSet select(MemoryRange range, auto is_wanted) {
    const std::uint64_t ratio = os::page_size() / page;
    PageSet pages;
    for (std::uint64_t index = 0; index < range.size / page; ++index) {
      if (is_wanted(index / ratio)) {
        pages.add(index);
      }
    }
    return pages;
  }

  PageSet select(bool (*is_wanted)(std::uint64_t entry)) const {
    return select(range_, [&](std::uint64_t index) { return is_wanted(entries_[index]); });
  }

  MemoryRange range_;
  std::array<std::uint64_t, pages_per_block> entries_;
};

}  // namespace ductile::image
