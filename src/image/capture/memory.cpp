#include "image/capture/memory.hpp"

#include <fcntl.h>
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
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// Those pages of a region that fall into one block.
struct MemoryRange {
  std::byte* address;
  std::uint64_t size;
};

/// `is_wanted` takes the index of one of the kernel's pages, which may be several of an image's.
PageSet select_pages(MemoryRange range, auto is_wanted) {
  const std::uint64_t ratio = os::page_size() / page;
  PageSet pages;
  for (std::uint64_t index = 0; index < range.size / page; ++index) {
    if (is_wanted(index / ratio)) {
      pages.add(index);
    }
  }
  return pages;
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
    if (!is_shared && (mapping.inode == 0 || mapping.has_own_pages)) {
      region.offset = 0;
      return;
    }
    // The C library maps some of its tables shared. An upgrade replaces those just like its code, so they are
    // saved, and not reopened by name.
    const bool is_hosts_own =
        !mapping.may_be_written && (mapping.name.starts_with("/usr/") || is_name_service_cache(mapping.name));
    if (is_shared && !is_hosts_own && try_by_name(mapping)) {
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
    const bool is_object = region.backing == MemoryRegion::Backing::object;
    if (is_object ? writer_.is_named(mapping.device, mapping.inode)
                  : region.backing == MemoryRegion::Backing::file || !mapping.has_own_pages) {
      return;
    }
    least_file_size_.reset();
    const std::uint64_t first = is_object ? region.offset : region.start;
    for (std::uint64_t done = 0; done < region.size;) {
      const std::uint64_t position = first + done;
      const MemoryRange range{reinterpret_cast<std::byte*>(region.start + done),
                              std::min(region.size - done, block_span - position % block_span)};
      if (!is_object || writer_.claim(region.source, position, range.size)) {
        stage(mapping, range);
        writer_.write_staged(is_object ? region.source : address_space, position);
      }
      done += range.size;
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
    const bool is_saved = writer_.is_named(status.st_dev, status.st_ino);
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

  PageSet find_own_pages(MemoryRange range) {
    constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
    constexpr std::uint64_t guard = std::uint64_t{1} << 58;
    std::array<std::uint64_t, pages_per_block> entries;
    const std::uint64_t size = range.size / os::page_size() * sizeof entries[0];
    const std::uint64_t offset =
        reinterpret_cast<std::uint64_t>(range.address) / os::page_size() * sizeof entries[0];
    if (::pread(page_map_, entries.data(), size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size)) {
      context_.check(-1, "read /proc/self/pagemap");
    }
    return select_pages(range, [&](std::uint64_t index) {
      return (entries[index] & present_or_swapped) != 0 && (entries[index] & guard) == 0;
    });
  }

  PageSet find_resident_pages(MemoryRange range) {
    std::array<unsigned char, pages_per_block> residence;
    context_.check(::mincore(range.address, range.size, residence.data()), "find the pages of shared memory");
    return select_pages(range, [&](std::uint64_t index) { return (residence[index] & 1) != 0; });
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
      for (std::uint64_t done = 0; is_same_file && done < other.region.size; done += block_span) {
        const PageSet pages = find_own_pages({reinterpret_cast<std::byte*>(other.region.start + done),
                                              std::min(other.region.size - done, block_span)});
        for (std::uint64_t index = 0; index < pages_per_block; ++index) {
          const std::uint64_t start = done + index * page / os::page_size() * os::page_size();
          size = pages.has(index) ? std::max(size, other.file_offset + start + 1) : size;
        }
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

  void stage(const ProcessMapping& mapping, MemoryRange range) {
    // Reading a hole of a memory file would fill it.
    const bool is_sparse =
        mapping.region.backing == MemoryRegion::Backing::object && shows_its_holes(mapping);
    const bool is_direct = mapping.inode == 0 || is_sparse;
    const PageSet wanted = !is_direct  ? first_pages(1)
                           : is_sparse ? find_resident_pages(range)
                                       : find_own_pages(range);
    const int protection = mapping.region.protection;
    const bool is_unreadable = (protection & PROT_READ) == 0 && wanted.count() > 0;
    if (is_unreadable) {
      context_.check(::mprotect(range.address, range.size, protection | PROT_READ), "read protected memory");
    }
    if (is_direct) {
      writer_.stage(range.address, wanted);
    } else {
      writer_.stage(writer_.scratch_block(), copy_to_scratch(mapping, range));
    }
    if (is_unreadable) {
      ::mprotect(range.address, range.size, protection);
    }
  }

  CaptureContext& context_;
  ImageWriter& writer_;
  const CaptureVector<ProcessMapping>& mappings_;
  int page_map_;
  int memory_;
  std::array<dev_t, 2> memory_devices_{};
  bool has_swap_;
  /// For the mapping that is being saved, once it is needed.
  std::optional<std::uint64_t> least_file_size_;
};

}  // namespace

void save_memory(CaptureContext& context, ImageWriter& writer, std::span<const std::uint64_t> blank) {
  CaptureVector<ProcessMapping> mappings = list_mappings(context);
  MemorySaver saver(context, writer, mappings);
  writer.header().machine = describe_machine(context, mappings, writer.header().vdso);
  std::erase_if(mappings, [](const ProcessMapping& mapping) {
    return mapping.is_vdso_part() || mapping.name == "[vsyscall]" || mapping.name.starts_with("[uprobes");
  });
  for (ProcessMapping& mapping : mappings) {
    if (std::ranges::count(blank, mapping.region.start) > 0) {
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
