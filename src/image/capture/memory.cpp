#include "image/capture/memory.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "image/capture/file_names.hpp"
#include "image/capture/mappings.hpp"
#include "image/capture/name_service.hpp"
#include "image/capture/page_map.hpp"
#include "image/hooks/write_tracking.hpp"
#include "image/text_scanner.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// Pages that a device or the kernel has pinned can change without a page fault.
bool has_pinned_pages(CaptureContext& context) {
  return TextScanner(context.read_file("/proc/self/status")).after("VmPin:").number() != 0;
}

class MemorySaver {
 public:
  MemorySaver(CaptureContext& context, ImageWriter& writer, const CaptureVector<ProcessMapping>& mappings)
      : context_(context),
        writer_(writer),
        mappings_(mappings),
        page_map_(context.open("/proc/self/pagemap")),
        memory_(context.open("/proc/self/mem")) {
    struct stat status {};
    const int probe = context.adopt(::memfd_create("probe", MFD_CLOEXEC));
    context.check(::fstat(probe, &status), "create a memory file");
    context.close(probe);
    memory_devices_[0] = status.st_dev;
    ::stat("/dev/shm", &status);
    memory_devices_[1] = status.st_dev;
    struct sysinfo system {};
    has_swap_ = ::sysinfo(&system) != 0 || system.totalswap > 0;
  }

  /// Decides how the mapping is restored, or fails if it cannot be.
  void classify(ProcessMapping& mapping) {
    refuse_if_unrestorable(mapping);
    MemoryRegion& region = mapping.region;
    const bool is_shared = (region.traits & MemoryRegion::shared) != 0;
    if (!is_shared && mapping.inode != 0 && try_to_store_whole(mapping)) {
      return;
    }
    if (!is_shared && (mapping.inode == 0 || mapping.has_own_pages)) {
      region.offset = 0;
      return;
    }
    // The C library maps some of its tables shared. An upgrade replaces those just like its code, so they are
    // saved, and not reopened by name.
    const bool is_hosts_own =
        !mapping.may_be_written && (mapping.name.starts_with("/usr/") || is_name_service_cache(mapping.name));
    if (is_shared && (is_hosts_own ? try_to_store_whole(mapping) : try_by_name(mapping))) {
      return;
    }
    const bool is_on_disk = is_shared && mapping.may_be_written && !is_in_memory(mapping);
    region.backing = MemoryRegion::Backing::object;
    region.source =
        writer_.add_object({.device = mapping.device,
                            .inode = mapping.inode,
                            .size = region.offset + region.size,
                            .traits = is_on_disk ? MemoryObject::is_on_disk : MemoryObject::Trait{}},
                           plain_name(mapping.name));
  }

  void save(const ProcessMapping& mapping) {
    const MemoryRegion& region = mapping.region;
    const auto has = [&](MemoryObject::Trait trait) {
      return writer_.has_object(mapping.device, mapping.inode, trait);
    };
    const bool is_object = region.backing == MemoryRegion::Backing::object;
    least_file_size_.reset();
    if (is_object && !has(MemoryObject::is_named) && !has(MemoryObject::is_stored_whole)) {
      for_each_block(region, region.offset, [&](std::uint64_t position, MemoryRange range) {
        if (writer_.claim(region.source, position, range.size)) {
          save_part_of_object(mapping, position, range);
        }
      });
    } else if (mapping.has_own_pages && (region.traits & MemoryRegion::shared) == 0) {
      constexpr Bytes smallest_tracked = mebibyte;
      const bool is_tracked = mapping.inode == 0 && region.size >= smallest_tracked && may_track_ &&
                              try_to_track(region.start, region.size, mapping.is_tracked);
      for_each_block(region, region.start, [&](std::uint64_t /*position*/, MemoryRange range) {
        save_own_pages(mapping, range, is_tracked);
      });
    }
  }

 private:
  void refuse_if_unrestorable(const ProcessMapping& mapping) {
    const std::string_view name = mapping.name;
    const bool is_memory =
        name.starts_with("/dev/zero") || name.starts_with("/dev/shm/") || name.starts_with("/dev/hugepages/");
    if (mapping.is_device || (name.starts_with("/dev/") && !is_memory) || name.starts_with("anon_inode:") ||
        name.starts_with("socket:") || name.starts_with("/[aio]")) {
      context_.fail("it has mapped the device '{}'", name);
    }
    if (mapping.has_hidden_state) {
      context_.fail("it has a shadow stack or tagged memory");
    }
    if (name.starts_with("/SYSV")) {
      context_.fail("it has attached System V shared memory");
    }
    for (const std::string_view tool : {"/libasan.so", "/libtsan.so", "/vgpreload_"}) {
      if (name.find(tool) != std::string_view::npos) {
        context_.fail("it runs under a sanitizer or Valgrind ('{}')", name);
      }
    }
    const MemoryRegion& region = mapping.region;
    if (region.start + region.size > end_of_addresses ||
        (region.start < restorer_end && region.start + region.size > restorer_start)) {
      context_.fail("it has memory at {:#x}, where a restart cannot put it", region.start);
    }
  }

  static void for_each_block(const MemoryRegion& region, std::uint64_t first, auto take) {
    for (std::uint64_t done = 0, size = 0; done < region.size; done += size) {
      size = std::min(region.size - done, block_span - (first + done) % block_span);
      take(first + done, MemoryRange{reinterpret_cast<std::byte*>(region.start + done), size});
    }
  }

  /// Returns whether the agent is to copy the mapped file. That pays unless the process maps a small part of
  /// much data.
  bool try_to_store_whole(ProcessMapping& mapping) {
    constexpr Bytes most_unmapped = 64 * mebibyte;
    struct stat status {};
    const std::string_view name = find_name(context_, mapping.name, mapping.inode, status);
    Bytes mapped = 0;
    bool is_code = false;
    for (const ProcessMapping& other : mappings_) {
      if (other.inode == mapping.inode && other.device == mapping.device) {
        mapped += other.region.size;
        is_code = is_code || (other.region.protection & PROT_EXEC) != 0;
        // A file that is also shared must stay one object.
        if ((other.region.traits & MemoryRegion::shared) != 0 && other.may_be_written) {
          return false;
        }
      }
    }
    const auto size = static_cast<Bytes>(status.st_size);
    if (name.empty() || !S_ISREG(status.st_mode) || is_named_shared_memory(name) ||
        is_name_service_cache(name) || !may_open(name, O_RDONLY) ||
        (!is_code && size > 2 * mapped + most_unmapped)) {
      return false;
    }
    mapping.region.backing = MemoryRegion::Backing::object;
    mapping.region.source =
        writer_.add_stored_file({.device = mapping.device, .inode = mapping.inode, .size = size}, name,
                                status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec);
    if (::getauxval(AT_PHDR) - mapping.region.start < mapping.region.size) {
      writer_.header().program = mapping.region.source + 1;
    }
    return true;
  }

  /// Returns whether the shared mapping can be restored by its file's name. It fails for a writable mapping
  /// of a named file that cannot, since stores into a copy would never reach the file.
  bool try_by_name(ProcessMapping& mapping) {
    MemoryRegion& region = mapping.region;
    struct stat status {};
    const std::string_view name = find_name(context_, mapping.name, mapping.inode, status);
    if (name.empty() || !may_open(name, mapping.may_be_written ? O_RDWR : O_RDONLY)) {
      if (mapping.may_be_written && (!name.empty() || !is_listed_as_removed(mapping.name))) {
        context_.fail("it has mapped '{}' for writing, and could not open it again: {}", mapping.name,
                      name.empty() ? "that name does not lead to it" : os::words_for_errno(errno));
      }
      return false;
    }
    if (is_named_shared_memory(name)) {
      add_named_shared_memory(mapping, name, status);
      return true;
    }
    if (mapping.may_be_written) {
      context_.check(::msync(reinterpret_cast<void*>(region.start), region.size, MS_SYNC), "write", name);
    }
    region.backing = MemoryRegion::Backing::file;
    const FileAccess access = mapping.may_be_written ? FileAccess::write : FileAccess::read;
    region.source = writer_.add_file(measure_file(context_, name, access), name);
    return true;
  }

  /// Saves the whole file, and not just the part that is mapped.
  void add_named_shared_memory(ProcessMapping& mapping, std::string_view name, const struct stat& status) {
    // If the process has the file open, it is saved already. Opening and closing it here would drop the
    // process's locks on it.
    const bool is_saved = writer_.has_object(status.st_dev, status.st_ino, MemoryObject::is_named);
    mapping.region.backing = MemoryRegion::Backing::object;
    mapping.region.source =
        writer_.add_object(describe_named_shared_memory(status, mapping.may_be_written), name);
    if (!is_saved) {
      const int reader = context_.open(name.data());
      writer_.add_contents(mapping.region.source, reader);
      context_.close(reader);
    }
  }

  bool is_in_memory(const ProcessMapping& mapping) const {
    return std::ranges::count(memory_devices_, mapping.device) > 0;
  }

  /// Whether `mincore` reveals the holes of the mapped file. With swap, an absent page may be no hole. And
  /// `mincore` reports all pages of a file as present unless the user owns the file or may write to it.
  bool shows_its_holes(const ProcessMapping& mapping) const {
    return is_in_memory(mapping) && !has_swap_ &&
           (is_listed_as_removed(mapping.name) || may_open(mapping.name, O_WRONLY));
  }

  /// A lower bound for the size of the mapped file. Linux does not tell the size of an unlinked file that is
  /// only mapped, but no page past its end is ever mapped in.
  std::uint64_t find_least_file_size(const ProcessMapping& mapping) {
    if (struct stat status{}; !find_name(context_, mapping.name, mapping.inode, status).empty()) {
      return status.st_size;
    }
    std::uint64_t size = 0;
    for (const ProcessMapping& other : mappings_) {
      const bool is_same_file = other.inode == mapping.inode && other.device == mapping.device;
      const auto note_pages = [&](std::uint64_t position, MemoryRange range) {
        PageStates(context_, page_map_, range).in_use().for_each([&](std::uint64_t index) {
          size = std::max(size, position + index * page / os::page_size() * os::page_size() + 1);
        });
      };
      if (is_same_file) {
        for_each_block(other.region, other.file_offset, note_pages);
      }
    }
    return size;
  }

  /// Reads through /proc/self/mem, where an unreadable page gives an error and no signal. The error is the
  /// same whether the page lies past the file's end or the disk has failed, so the file's size decides.
  PageSet copy_to_scratch(const ProcessMapping& mapping, MemoryRange range) {
    const auto address = reinterpret_cast<std::uint64_t>(range.address);
    const std::uint64_t position = mapping.file_offset + address - mapping.region.start;
    const auto read = [&]() -> std::uint64_t {
      const ssize_t size = ::pread(memory_, writer_.scratch_block(), range.size, static_cast<off_t>(address));
      return size < 0 && errno == EIO ? 0 : context_.check(size, "read", mapping.name);
    };
    const auto is_whole = [&](std::uint64_t size) {
      if (size < range.size && !least_file_size_) {
        least_file_size_ = find_least_file_size(mapping);
      }
      return size == range.size || position + size >= *least_file_size_;
    };
    std::uint64_t size = read();
    // The file may have grown just after the first reading.
    size = is_whole(size) ? size : read();
    if (!is_whole(size)) {
      context_.fail("cannot read byte {} of the mapped file '{}'", position + size, plain_name(mapping.name));
    }
    if (position == 0 && !mapping.may_be_written) {
      expire_name_service_cache(mapping.name, {writer_.scratch_block(), size});
    }
    return first_pages(size / page);
  }

  /// Runs `work`, for which the pages must be readable.
  void with_access(const ProcessMapping& mapping, MemoryRange range, FunctionRef<void()> work) {
    const int protection = mapping.region.protection;
    if ((protection & PROT_READ) != 0) {
      return work();
    }
    context_.check(::mprotect(range.address, range.size, protection | PROT_READ), "read protected memory");
    context_.run_then(work, [&] { ::mprotect(range.address, range.size, protection); });
  }

  void save_part_of_object(const ProcessMapping& mapping, std::uint64_t position, MemoryRange range) {
    const std::uint32_t object = mapping.region.source;
    // Reading a hole of a memory file would fill it.
    if (!shows_its_holes(mapping)) {
      with_access(mapping, range, [&] {
        writer_.add_pages({object, position, writer_.scratch_block(), copy_to_scratch(mapping, range)});
      });
    } else if (const PageSet pages = PageStates::find_resident(context_, range); pages.count() > 0) {
      with_access(mapping, range, [&] { writer_.add_pages({object, position, range.address, pages}); });
    }
  }

  void save_own_pages(const ProcessMapping& mapping, MemoryRange range, bool is_tracked) {
    const bool is_overlay = mapping.region.backing == MemoryRegion::Backing::object;
    if (mapping.inode != 0 && !is_overlay) {
      return with_access(mapping, range, [&] {
        writer_.add_pages(
            {address_space, range.start(), writer_.scratch_block(), copy_to_scratch(mapping, range)});
      });
    }
    const PageStates states(context_, page_map_, range);
    PageSource source{address_space,
                      range.start(),
                      range.address,
                      is_overlay ? states.own() : states.in_use(),
                      is_tracked ? states.unwritten() : PageSet(),
                      is_overlay};
    if (source.pages.count() == 0) {
      return;
    }
    with_access(mapping, range, [&] {
      // The pages are protected before they are read, since this very thread goes on writing to some.
      const bool has_changed_little =
          8 * source.pages.without(source.unwritten).count() <= source.pages.count();
      if (is_tracked && (has_changed_little || writer_.seems_unchanged(source))) {
        source.unwritten =
            source.unwritten.without(protect_written_pages(page_map_, range.start(), range.size));
      }
      writer_.add_pages(source);
    });
  }

  CaptureContext& context_;
  ImageWriter& writer_;
  const CaptureVector<ProcessMapping>& mappings_;
  int page_map_;
  int memory_;
  std::array<dev_t, 2> memory_devices_{};
  bool has_swap_;
  bool may_track_ = !has_pinned_pages(context_);
  /// For the mapping that is being saved, once it is needed.
  std::optional<std::uint64_t> least_file_size_;
};

}  // namespace

void save_memory(CaptureContext& context, ImageWriter& writer, CaptureVector<ProcessMapping> mappings,
                 FunctionRef<bool(const ProcessMapping&)> is_attached) {
  MemorySaver saver(context, writer, mappings);
  ImageHeader& header = writer.header();
  header.machine = describe_machine(context, mappings, header.vdso);
  for (const KernelMapping& part : header.machine.kernel_mappings) {
    if (part.offset == 0 && part.size > 0) {
      header.vdso_code = writer.add_text({reinterpret_cast<const char*>(header.vdso), part.size});
      header.vdso_size = static_cast<std::uint32_t>(part.size);
    }
  }
  std::erase_if(mappings, [](const ProcessMapping& mapping) {
    return mapping.is_vdso_part() || mapping.name == "[vsyscall]" || mapping.name.starts_with("[uprobes");
  });
  for (ProcessMapping& mapping : mappings) {
    if (is_attached(mapping)) {
      mapping = {.region = {.start = mapping.region.start,
                            .size = mapping.region.size,
                            .protection = mapping.region.protection,
                            .traits = MemoryRegion::unreserved}};
    }
    saver.classify(mapping);
    writer.add_region(mapping.region);
  }
  for (const ProcessMapping& mapping : mappings) {
    saver.save(mapping);
  }
}

}  // namespace ductile::image
