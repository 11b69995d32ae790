#include "image/restore/planner.hpp"

#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/checked.hpp"
#include "image/plan.hpp"
#include "os/new_kernel_calls.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// Pages that follow each other both in memory and in the image.
struct PageRun {
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t offset;
};

std::vector<PageRun> list_runs(const ImageFile& image) {
  std::vector<PageRun> runs;
  for (std::size_t index = 0; index < image.blocks().size(); ++index) {
    const PageBlock& block = image.blocks()[index];
    std::uint64_t offset = image.offset_of(index);
    if (block.owner == address_space) {
      for_each_run(block, [&](std::uint64_t distance, std::uint64_t size) {
        runs.push_back({block.start + distance, size, offset});
        offset += size;
      });
    }
  }
  std::ranges::sort(runs, {}, &PageRun::address);
  return runs;
}

class Planner {
 public:
  Planner(const ImageFile& image, const RestoredObjects& objects) : image_(image), objects_(objects) {}

  void clear_address_space() {
    const std::uint64_t all_signals = ~std::uint64_t{0};
    steps_.push_back({SYS_rt_sigprocmask, {SIG_SETMASK, add_data(&all_signals, sizeof all_signals), 0, 8}});
    // The vDSO must get its old address back, because the saved C library has pointers to its functions.
    // Those functions find the kernel's data at a fixed distance, so all parts move together.
    const std::uint64_t cannot_move = add_text("move the vDSO");
    const auto move_kernel_mappings = [&](std::uint64_t from, std::uint8_t vdso_argument, std::uint64_t to) {
      for (const KernelMapping& part : image_.header().machine.kernel_mappings) {
        if (part.size > 0) {
          steps_.push_back(
              {SYS_mremap,
               {from + part.offset, part.size, part.size, MREMAP_MAYMOVE | MREMAP_FIXED, to + part.offset},
               cannot_move,
               vdso_argument});
        }
      }
    };
    move_kernel_mappings(0, 0, temporary_vdso_address);
    const std::uint64_t cannot_clear = add_text("clear the address space");
    steps_.push_back({SYS_munmap, {0, restorer_start}, cannot_clear});
    steps_.push_back({SYS_munmap, {restorer_end, end_of_addresses - restorer_end}, cannot_clear});
    move_kernel_mappings(temporary_vdso_address, PlannedCall::no_argument, image_.header().vdso);
  }

  void map_files() {
    for (const MemoryRegion& region : image_.regions()) {
      if (region.backing == MemoryRegion::Backing::object) {
        const MemoryObject& object = image_.objects()[region.source];
        const bool may_be_written =
            !object.has(MemoryObject::is_named) || object.has(MemoryObject::is_written);
        const int access = (region.traits & MemoryRegion::shared) != 0 && may_be_written ? O_RDWR : O_RDONLY;
        open(path_for_others(objects_.file_of(object)), access, image_.text(object.name));
      } else if (region.backing == MemoryRegion::Backing::file) {
        const RequiredFile& file = image_.files()[region.source];
        open(image_.text(file.path), file.access == FileAccess::write ? O_RDWR : O_RDONLY,
             image_.text(file.path));
      } else {
        continue;
      }
      map(region, region.protection);
      close();
    }
  }

  void load_memory() {
    const std::vector<PageRun> runs = list_runs(image_);
    open(image_.path(), O_RDONLY, image_.path());
    for (const MemoryRegion& region : image_.regions()) {
      if (region.backing == MemoryRegion::Backing::none) {
        load(region, {std::ranges::lower_bound(runs, region.start, {}, &PageRun::address),
                      std::ranges::lower_bound(runs, region.start + region.size, {}, &PageRun::address)});
      }
    }
    close();
  }

  os::Descriptor finish(Handover handover, std::span<const int> descriptions) {
    std::vector<std::int32_t> descriptors;
    for (const MemoryObject& object : image_.objects()) {
      descriptors.push_back(objects_.file_of(object).get());
    }
    handover.object_descriptors = add_data(descriptors.data(), std::span(descriptors).size_bytes());
    descriptors.assign(descriptions.begin(), descriptions.end());
    descriptors.resize(image_.descriptions().size(), -1);
    handover.description_descriptors = add_data(descriptors.data(), std::span(descriptors).size_bytes());
    const RestorePlan plan{add_data(steps_.data(), std::span(steps_).size_bytes()),
                           steps_.size(),
                           image_.header().entry,
                           image_.header().thread_pointer,
                           image_.header().registers,
                           handover};
    std::memcpy(data_.data(), &plan, sizeof plan);
    os::Descriptor file = os::create_memory_file("ductile-plan");
    for (std::size_t written = 0; written < data_.size();) {
      written +=
          os::check(::write(file.get(), &data_[written], data_.size() - written), "write a restart's plan");
    }
    return file;
  }

 private:
  /// These copy data into the plan, and return the address at which the restorer will see it.
  std::uint64_t add_data(const void* data, std::size_t size) {
    const std::size_t offset = round_up(data_.size(), alignof(PlannedCall));
    data_.resize(offset + size);
    std::copy_n(static_cast<const std::byte*>(data), size, data_.data() + offset);
    return plan_address + offset;
  }

  std::uint64_t add_text(const std::string& text) { return add_data(text.c_str(), text.size() + 1); }

  void open(const std::string& path, int access, const std::string& name) {
    steps_.push_back(
        {SYS_openat,
         {static_cast<std::uint64_t>(AT_FDCWD), add_text(path), static_cast<std::uint64_t>(access)},
         add_text(fmt::format("open '{}'", name))});
  }

  void close() { steps_.push_back({.call = SYS_close, .descriptor_argument = 0}); }
  void map(const MemoryRegion& region, std::uint64_t protection) {
    const auto has = [&](MemoryRegion::Trait trait) { return (region.traits & trait) != 0; };
    const bool is_anonymous = region.backing == MemoryRegion::Backing::none;
    const std::uint64_t flags = MAP_FIXED | (has(MemoryRegion::shared) ? MAP_SHARED : MAP_PRIVATE) |
                                (is_anonymous ? MAP_ANONYMOUS : 0) |
                                (has(MemoryRegion::grows_down) ? MAP_GROWSDOWN : 0) |
                                (has(MemoryRegion::unreserved) ? MAP_NORESERVE : 0);
    steps_.push_back(
        {.call = SYS_mmap,
         .arguments = {region.start, region.size, protection, flags, ~std::uint64_t{0}, region.offset},
         .failure_text = cannot_map_,
         .descriptor_argument = is_anonymous ? PlannedCall::no_argument : std::uint8_t{4}});
    constexpr std::pair<MemoryRegion::Trait, std::uint64_t> advice[] = {
        {MemoryRegion::huge_pages, MADV_HUGEPAGE},
        {MemoryRegion::no_huge_pages, MADV_NOHUGEPAGE},
        {MemoryRegion::not_dumped, MADV_DONTDUMP},
        {MemoryRegion::not_forked, MADV_DONTFORK},
        {MemoryRegion::wiped_on_fork, MADV_WIPEONFORK}};
    for (const auto& [trait, word] : advice) {
      if (has(trait)) {
        steps_.push_back({SYS_madvise, {region.start, region.size, word}});
      }
    }
  }

  void load(const MemoryRegion& region, std::span<const PageRun> runs) {
    constexpr std::uint64_t writable = PROT_READ | PROT_WRITE;
    map(region, runs.empty() ? region.protection : writable);
    std::uint64_t filled = 0;
    for (const PageRun& run : runs) {
      filled += run.size;
    }
    // Ask for huge pages, since most of a restart's time would go into faulting in small ones. They waste
    // nothing in a region that is nearly full.
    if (filled >= 2 * block_span && filled >= region.size - region.size / 16 &&
        (region.traits & (MemoryRegion::no_huge_pages | MemoryRegion::grows_down)) == 0) {
      steps_.push_back({SYS_madvise, {region.start, region.size, MADV_HUGEPAGE}});
    }
    for (const PageRun& run : runs) {
      const std::uint64_t lead = run.address % os::page_size();
      steps_.push_back(
          {SYS_madvise, {run.address - lead, run.size + lead, os::new_call::advice_to_populate}});
      steps_.push_back({.call = SYS_pread64,
                        .arguments = {0, run.address, run.size, run.offset},
                        .failure_text = cannot_read_,
                        .descriptor_argument = 0});
    }
    if (!runs.empty() && region.protection != writable) {
      steps_.push_back({SYS_mprotect, {region.start, region.size, region.protection}, cannot_map_});
    }
  }

  const ImageFile& image_;
  const RestoredObjects& objects_;
  std::vector<PlannedCall> steps_;
  std::vector<std::byte> data_{sizeof(RestorePlan)};
  std::uint64_t cannot_map_ = add_text("map the program's memory");
  std::uint64_t cannot_read_ = add_text(fmt::format("read '{}'", image_.path()));
};

}  // namespace

os::Descriptor plan_restoration(const ImageFile& image, const RestoredObjects& objects,
                                os::Nanoseconds clock_offset, std::string_view note,
                                std::span<const int> descriptions) {
  Handover handover{.clock_offset = clock_offset, .holder_pid = ::getpid()};
  note.copy(handover.note.data(), handover.note.size() - 1);
  Planner planner(image, objects);
  planner.clear_address_space();
  planner.map_files();
  planner.load_memory();
  return planner.finish(handover, descriptions);
}

std::string path_for_others(const os::Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file.get());
}

}  // namespace ductile::image
