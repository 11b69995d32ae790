#include "image/restore/image_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/checked.hpp"
#include "base/ids.hpp"
#include "image/checksum.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// No real file is longer than this, and sums of a few such sizes cannot overflow.
constexpr std::uint64_t largest_extent = std::uint64_t{1} << 60;

/// An entry in the table of files in format 1.
struct FileOfFormat1 {
  std::uint64_t size = 0;
  TextOffset path{};
  std::uint32_t is_written = 0;
};

RequiredFile convert(const FileOfFormat1& old) {
  return {.size = old.size,
          .path = old.path,
          .access = old.is_written != 0 ? FileAccess::write : FileAccess::read};
}

/// How far a block's pages reach from its start.
std::uint64_t reach_of(const PageBlock& block) {
  std::uint64_t reach = 0;
  for_each_run(block, [&](std::uint64_t distance, std::uint64_t size) { reach = distance + size; });
  return reach;
}

}  // namespace

void for_each_run(const PageBlock& block, FunctionRef<void(std::uint64_t, std::uint64_t)> take) {
  for (std::uint64_t first = 0; first < pages_per_block;) {
    std::uint64_t end = first;
    while (end < pages_per_block && block.pages.has(end)) {
      ++end;
    }
    if (end > first) {
      take(first * page, (end - first) * page);
    }
    first = end + 1;
  }
}

ImageFile::ImageFile(std::string path) : path_(std::move(path)) {
  const os::Descriptor file = open();
  std::uint64_t sum = read_header(file);
  std::uint64_t offset = (header_.page_count + 1) * page;
  const auto read_table = [&](auto& table, std::uint32_t count) {
    table.resize(count);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(table));
    read_at(file, offset, bytes);
    offset += bytes.size();
    sum = checksum(bytes, sum);
  };
  read_table(regions_, header_.region_count);
  read_table(objects_, header_.object_count);
  if (header_.version == 1) {
    std::vector<FileOfFormat1> old_files;
    read_table(old_files, header_.file_count);
    std::ranges::transform(old_files, std::back_inserter(files_), convert);
  } else {
    read_table(files_, header_.file_count);
  }
  read_table(blocks_, header_.block_count);
  read_table(text_, header_.text_size);
  if (header_.description_count > 0) {
    read_table(descriptions_, header_.description_count);
  }
  if (sum != header_.checksum) {
    reject("its header and tables do not match their checksum");
  }
  check_files();
  check_regions();
  offset = page;
  for (const PageBlock& block : blocks_) {
    check_block(block);
    offsets_.push_back(offset);
    offset += block.pages.count() * page;
  }
  if (offset != (header_.page_count + 1) * page) {
    reject("its blocks do not add up to its pages");
  }
}

void ImageFile::relocate_files(FunctionRef<std::string(const std::string&)> relocate) {
  const auto rename = [&](TextOffset& name) {
    const std::string path = relocate(text(name));
    name = TextOffset{narrow<std::uint32_t>(text_.size())};
    text_.insert(text_.end(), path.c_str(), path.c_str() + path.size() + 1);
  };
  for (RequiredFile& file : files_) {
    rename(file.path);
  }
  for (FileDescription& description : descriptions_) {
    rename(description.path);
  }
  // An unlinked file is restored in its old directory, which may have moved too.
  for (MemoryObject& object : objects_) {
    object.has(MemoryObject::is_on_disk) ? rename(object.name) : void();
  }
}

void ImageFile::reject(std::string_view flaw) const {
  fail(ErrorClass::other, "'{}' is damaged: {}", path_, flaw);
}

os::Descriptor ImageFile::open() const {
  return os::Descriptor(
      os::check(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), fmt::format("open '{}'", path_)));
}

void ImageFile::read_at(const os::Descriptor& file, std::uint64_t offset, std::span<std::byte> room) const {
  while (!room.empty()) {
    const ssize_t size = ::pread(file.get(), room.data(), room.size(), static_cast<off_t>(offset));
    if (size < 0) {
      os::fail_with_errno(fmt::format("read '{}'", path_));
    } else if (size == 0) {
      reject("it is cut short");
    }
    room = room.subspan(size);
    offset += size;
  }
}

/// Returns the checksum so far.
std::uint64_t ImageFile::read_header(const os::Descriptor& file) {
  std::array<std::byte, page> first_page;
  read_at(file, 0, first_page);
  std::memcpy(&header_, first_page.data(), sizeof header_);
  if (header_.magic != magic) {
    reject("it does not start as an image does");
  }
  if (header_.version == 0 || header_.version > format_version) {
    fail(ErrorClass::other,
         "'{}' is damaged, or of a later release: it has format {}, and this release reads up to {}", path_,
         header_.version, format_version);
  }
  size_ = os::check(::lseek(file.get(), 0, SEEK_END), "measure an image");
  const std::uint64_t file_entry_size = header_.version == 1 ? sizeof(FileOfFormat1) : sizeof(RequiredFile);
  const std::uint64_t expected =
      (std::min(header_.page_count, largest_extent / page) + 1) * page +
      header_.region_count * sizeof(MemoryRegion) + header_.object_count * sizeof(MemoryObject) +
      header_.file_count * file_entry_size + header_.block_count * sizeof(PageBlock) + header_.text_size +
      header_.description_count * sizeof(FileDescription);
  if (size_ != expected) {
    reject(fmt::format("it has {} bytes instead of {}", size_, expected));
  }
  header_.machine.kernel_release.back() = '\0';
  std::memset(first_page.data() + offsetof(ImageHeader, checksum), 0, sizeof header_.checksum);
  return checksum(first_page);
}

void ImageFile::check_text(TextOffset start) const {
  if (number(start) >= text_.size() || text_.back() != '\0') {
    reject("a name lies outside its text");
  }
}

void ImageFile::check_files() const {
  for (const MemoryObject& object : objects_) {
    check_text(object.name);
    if (object.size > largest_extent) {
      reject("one of its objects is too large");
    }
    if (object.has(MemoryObject::is_named) && !std::string_view(text(object.name)).starts_with("/dev/shm/")) {
      reject("its shared memory lies outside /dev/shm");
    }
  }
  for (const RequiredFile& needed : files_) {
    check_text(needed.path);
    check_text(needed.locks);
    if (needed.access > FileAccess::write) {
      reject("one of its files is used in an unknown way");
    }
  }
  for (const FileDescription& description : descriptions_) {
    check_text(description.path);
    check_text(description.locks);
    if (description.object != FileDescription::no_object && description.object >= objects_.size()) {
      reject("a descriptor leads to what is not listed");
    }
  }
}

void ImageFile::check_regions() const {
  std::uint64_t end = 0;
  for (const MemoryRegion& region : regions_) {
    const bool is_in_order = region.start >= end && region.start < end_of_addresses && region.size > 0 &&
                             region.size <= end_of_addresses - region.start;
    end = region.start + region.size;
    if (!is_in_order || (region.start | region.size | region.offset) % page != 0 ||
        (region.start < restorer_end && end > restorer_start)) {
      reject("a region lies where none can");
    }
    const std::size_t sources = region.backing == MemoryRegion::Backing::object ? objects_.size()
                                : region.backing == MemoryRegion::Backing::file ? files_.size()
                                : region.backing == MemoryRegion::Backing::none ? 1
                                                                                : 0;
    if (region.source >= sources) {
      reject("a region maps what is not listed");
    }
  }
}

void ImageFile::check_block(const PageBlock& block) const {
  const std::uint64_t end = block.start + reach_of(block);
  bool fits = false;
  if (block.owner != address_space) {
    fits = block.owner < objects_.size() && block.start <= largest_extent;
  } else if (const auto next = std::ranges::upper_bound(regions_, block.start, {}, &MemoryRegion::start);
             next != regions_.begin()) {
    fits = next[-1].backing == MemoryRegion::Backing::none && end <= next[-1].start + next[-1].size;
  }
  if (!fits || end <= block.start || block.start % page != 0) {
    reject("a block belongs nowhere");
  }
}

void ImageFile::read_block(const os::Descriptor& file, std::size_t block, std::byte* buffer) const {
  const std::span<std::byte> pages(buffer, blocks_[block].pages.count() * page);
  read_at(file, offsets_[block], pages);
  if (checksum(pages) != blocks_[block].checksum) {
    reject(fmt::format("the pages at byte {} do not match their checksum", offsets_[block]));
  }
}

}  // namespace ductile::image
