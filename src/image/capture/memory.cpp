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

namespace ductile::image {
namespace {

/// Those pages of a region that fall into one block.
struct Piece {
  std::byte* address;
  std::uint64_t size;
};

class MemorySaver {
 public:
  MemorySaver(Workshop& workshop, Writer& writer, const List<Mapping>& mappings);

  /// Decides how the mapping is to return, or gives up.
  void classify(Mapping& mapping);
  void save(const Mapping& mapping);

 private:
  void refuse_if_unfit(const Mapping& mapping);
  bool try_by_name(Mapping& mapping);
  void add_named_shared_memory(Mapping& mapping, std::string_view name, const struct stat& status);
  bool is_in_memory(const Mapping& mapping) const;
  bool shows_its_holes(const Mapping& mapping) const;

  PageSet find_own_pages(Piece piece);
  PageSet find_resident_pages(Piece piece);
  std::uint64_t find_least_file_size(const Mapping& mapping);
  PageSet copy_to_spare(const Mapping& mapping, Piece piece);
  void stage(const Mapping& mapping, Piece piece);

  Workshop& workshop_;
  Writer& writer_;
  const List<Mapping>& mappings_;
  int page_map_;
  int memory_;
  std::array<dev_t, 2> memory_devices_{};
  bool has_swap_;
  /// For the mapping that is being saved, once it is needed.
  std::optional<std::uint64_t> least_file_size_;
};

MemorySaver::MemorySaver(Workshop& workshop, Writer& writer, const List<Mapping>& mappings)
    : workshop_(workshop),
      writer_(writer),
      mappings_(mappings),
      page_map_(workshop.open("/proc/self/pagemap")),
      memory_(workshop.open("/proc/self/mem")) {
  struct stat status {};
  const int probe = workshop.adopt(::memfd_create("probe", MFD_CLOEXEC));
  workshop.check(::fstat(probe, &status), "create a memory file");
  workshop.close(probe);
  memory_devices_[0] = status.st_dev;
  ::stat("/dev/shm", &status);
  memory_devices_[1] = status.st_dev;
  struct sysinfo system {};
  has_swap_ = ::sysinfo(&system) != 0 || system.totalswap > 0;
}

void MemorySaver::refuse_if_unfit(const Mapping& mapping) {
  const std::string_view name = mapping.name;
  const bool is_memory =
      name.starts_with("/dev/zero") || name.starts_with("/dev/shm/") || name.starts_with("/dev/hugepages/");
  if (mapping.is_device || (name.starts_with("/dev/") && !is_memory) || name.starts_with("anon_inode:") ||
      name.starts_with("socket:") || name.starts_with("/[aio]")) {
    workshop_.give_up("it has mapped the device '{}'", name);
  }
  if (name.starts_with("/SYSV")) {
    workshop_.give_up("it has attached System V shared memory");
  }
  for (const std::string_view tool : {"/libasan.so", "/libtsan.so", "/vgpreload_"}) {
    if (name.find(tool) != std::string_view::npos) {
      workshop_.give_up("it runs under a sanitizer or Valgrind ('{}')", name);
    }
  }
  const Region& region = mapping.region;
  if (region.start + region.size > end_of_addresses ||
      (region.start < restorer_end && region.start + region.size > restorer_start)) {
    workshop_.give_up("it has memory at {:#x}, where a restart cannot put it", region.start);
  }
}

/// Says whether the shared mapping can return by its file's name. One that writes to a file with a name has
/// to.
bool MemorySaver::try_by_name(Mapping& mapping) {
  Region& region = mapping.region;
  struct stat status {};
  const std::string_view name = find_name(workshop_, mapping.name, mapping.inode, status);
  if (name.empty() || !may_open(name, mapping.may_be_written ? O_RDWR : O_RDONLY)) {
    if (mapping.may_be_written && (!name.empty() || !is_listed_as_removed(mapping.name))) {
      workshop_.give_up("it has mapped '{}' for writing, and could not open it again: {}", mapping.name,
                        name.empty() ? "that name does not lead to it" : ::strerrordesc_np(errno));
    }
    return false;
  }
  if (is_named_shared_memory(name)) {
    add_named_shared_memory(mapping, name, status);
    return true;
  }
  if (mapping.may_be_written) {
    workshop_.check(::msync(reinterpret_cast<void*>(region.start), region.size, MS_SYNC), "write", name);
  }
  region.backing = Region::Backing::file;
  const Access access = mapping.may_be_written ? Access::write : Access::read;
  region.source = writer_.add_file(measure_file(workshop_, name, access), name);
  return true;
}

/// All of it is saved, and not just the part that is mapped.
void MemorySaver::add_named_shared_memory(Mapping& mapping, std::string_view name,
                                          const struct stat& status) {
  // If the process has it open, it is saved already, and to close it here would drop the process's locks on
  // it.
  const bool is_saved = writer_.is_named(status.st_dev, status.st_ino);
  mapping.region.backing = Region::Backing::object;
  mapping.region.source =
      writer_.add_object(describe_named_shared_memory(status, mapping.may_be_written), name);
  if (!is_saved) {
    const int reader = workshop_.open(name.data());
    writer_.add_contents(mapping.region.source, reader);
    workshop_.close(reader);
  }
}

bool MemorySaver::is_in_memory(const Mapping& mapping) const {
  return std::ranges::count(memory_devices_, mapping.device) > 0;
}

/// With swap, a page that is absent may be no hole. And `mincore` reports all pages of a file as present
/// unless the user owns it or may write to it.
bool MemorySaver::shows_its_holes(const Mapping& mapping) const {
  return is_in_memory(mapping) && !has_swap_ &&
         (is_listed_as_removed(mapping.name) || may_open(mapping.name, O_WRONLY));
}

void MemorySaver::classify(Mapping& mapping) {
  refuse_if_unfit(mapping);
  Region& region = mapping.region;
  const bool is_shared = (region.traits & Region::shared) != 0;
  if (!is_shared && (mapping.inode == 0 || mapping.has_own_pages)) {
    region.offset = 0;
    return;
  }
  // The C library shares some of its tables, which an upgrade replaces just like its code.
  const bool is_hosts_own =
      !mapping.may_be_written && (mapping.name.starts_with("/usr/") || is_name_service_cache(mapping.name));
  if (is_shared && !is_hosts_own && try_by_name(mapping)) {
    return;
  }
  const bool is_on_disk = is_shared && mapping.may_be_written && !is_in_memory(mapping);
  region.backing = Region::Backing::object;
  region.source = writer_.add_object({.device = mapping.device,
                                      .inode = mapping.inode,
                                      .size = region.offset + region.size,
                                      .traits = is_on_disk ? Object::is_on_disk : Object::Trait{}},
                                     plain_name(mapping.name));
}

void MemorySaver::save(const Mapping& mapping) {
  const Region& region = mapping.region;
  const bool is_object = region.backing == Region::Backing::object;
  if (is_object ? writer_.is_named(mapping.device, mapping.inode)
                : region.backing == Region::Backing::file || !mapping.has_own_pages) {
    return;
  }
  least_file_size_.reset();
  const std::uint64_t first = is_object ? region.offset : region.start;
  for (std::uint64_t done = 0; done < region.size;) {
    const std::uint64_t position = first + done;
    const Piece piece{reinterpret_cast<std::byte*>(region.start + done),
                      std::min(region.size - done, block_span - position % block_span)};
    if (!is_object || writer_.claim(region.source, position, piece.size)) {
      stage(mapping, piece);
      writer_.write_staged(is_object ? region.source : address_space, position);
    }
    done += piece.size;
  }
}

void MemorySaver::stage(const Mapping& mapping, Piece piece) {
  // Reading a hole of a memory file would fill it.
  const bool is_sparse = mapping.region.backing == Region::Backing::object && shows_its_holes(mapping);
  const bool is_direct = mapping.inode == 0 || is_sparse;
  const PageSet wanted = !is_direct  ? first_pages(1)
                         : is_sparse ? find_resident_pages(piece)
                                     : find_own_pages(piece);
  const int protection = mapping.region.protection;
  const bool is_veiled = (protection & PROT_READ) == 0 && wanted.count() > 0;
  if (is_veiled) {
    workshop_.check(::mprotect(piece.address, piece.size, protection | PROT_READ), "read protected memory");
  }
  if (is_direct) {
    writer_.stage(piece.address, wanted);
  } else {
    writer_.stage(writer_.spare_block(), copy_to_spare(mapping, piece));
  }
  if (is_veiled) {
    ::mprotect(piece.address, piece.size, protection);
  }
}

PageSet MemorySaver::find_own_pages(Piece piece) {
  constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
  constexpr std::uint64_t guard = std::uint64_t{1} << 58;
  std::array<std::uint64_t, pages_per_block> entries;
  const std::uint64_t count = piece.size / page;
  const auto offset = static_cast<off_t>(reinterpret_cast<std::uint64_t>(piece.address) / page * 8);
  if (::pread(page_map_, entries.data(), count * 8, offset) != static_cast<ssize_t>(count * 8)) {
    workshop_.check(-1, "read /proc/self/pagemap");
  }
  PageSet pages;
  for (std::uint64_t index = 0; index < count; ++index) {
    if ((entries[index] & present_or_swapped) != 0 && (entries[index] & guard) == 0) {
      pages.add(index);
    }
  }
  return pages;
}

PageSet MemorySaver::find_resident_pages(Piece piece) {
  std::array<unsigned char, pages_per_block> residence;
  workshop_.check(::mincore(piece.address, piece.size, residence.data()), "find the pages of shared memory");
  PageSet pages;
  for (std::uint64_t index = 0; index < piece.size / page; ++index) {
    if ((residence[index] & 1) != 0) {
      pages.add(index);
    }
  }
  return pages;
}

/// Linux does not tell the size of a file that has lost its name, but no page past the end is ever mapped in.
std::uint64_t MemorySaver::find_least_file_size(const Mapping& mapping) {
  if (struct stat status{}; !find_name(workshop_, mapping.name, mapping.inode, status).empty()) {
    return status.st_size;
  }
  std::uint64_t size = 0;
  for (const Mapping& other : mappings_) {
    const bool is_same_file = other.inode == mapping.inode && other.device == mapping.device;
    for (std::uint64_t done = 0; is_same_file && done < other.region.size; done += block_span) {
      const PageSet pages = find_own_pages({reinterpret_cast<std::byte*>(other.region.start + done),
                                            std::min(other.region.size - done, block_span)});
      for (std::uint64_t index = 0; index < pages_per_block; ++index) {
        size = pages.has(index) ? std::max(size, other.file_offset + done + index * page + 1) : size;
      }
    }
  }
  return size;
}

/// Read this way, a page gives an error and no signal. The error is the same whether the page lies past the
/// file's end or the disk has failed.
PageSet MemorySaver::copy_to_spare(const Mapping& mapping, Piece piece) {
  const auto address = reinterpret_cast<std::uint64_t>(piece.address);
  const std::uint64_t position = mapping.file_offset + address - mapping.region.start;
  const auto read = [&]() -> std::uint64_t {
    const ssize_t size = ::pread(memory_, writer_.spare_block(), piece.size, static_cast<off_t>(address));
    return size < 0 && errno == EIO ? 0 : workshop_.check(size, "read", mapping.name);
  };
  const auto is_whole = [&](std::uint64_t size) {
    if (size < piece.size && !least_file_size_) {
      least_file_size_ = find_least_file_size(mapping);
    }
    return size == piece.size || position + size >= *least_file_size_;
  };
  std::uint64_t size = read();
  // The file may have grown just after the first reading.
  size = is_whole(size) ? size : read();
  if (!is_whole(size)) {
    workshop_.give_up("cannot read byte {} of the mapped file '{}'", position + size,
                      plain_name(mapping.name));
  }
  if (position == 0 && !mapping.may_be_written) {
    expire_name_service_cache(mapping.name, {writer_.spare_block(), size});
  }
  return first_pages(size / page);
}

}  // namespace

void save_memory(Workshop& workshop, Writer& writer, std::span<const std::uint64_t> blank) {
  List<Mapping> mappings = list_mappings(workshop);
  MemorySaver saver(workshop, writer, mappings);
  writer.header().machine = describe_machine(workshop, mappings, writer.header().vdso);
  std::erase_if(mappings, [](const Mapping& mapping) {
    return mapping.is_kernels() || mapping.name == "[vsyscall]" || mapping.name.starts_with("[uprobes");
  });
  for (Mapping& mapping : mappings) {
    if (std::ranges::count(blank, mapping.region.start) > 0) {
      mapping = {.region = {.start = mapping.region.start,
                            .size = mapping.region.size,
                            .protection = mapping.region.protection,
                            .traits = Region::unreserved}};
    }
    saver.classify(mapping);
    writer.add_region(mapping.region);
  }
  for (const Mapping& mapping : mappings) {
    saver.save(mapping);
  }
}

}  // namespace ductile::image
