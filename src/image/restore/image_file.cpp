#include "image/restore/image_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/checked.hpp"
#include "base/ids.hpp"
#include "image/checksum.hpp"
#include "image/restore/file_access.hpp"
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
  block.pages.for_each_run([&](std::uint64_t distance, std::uint64_t size) { reach = distance + size; });
  return reach;
}

}  // namespace

std::string name_of(const Pack& pack) {
  return fmt::format("pages-{:016x}", pack.id);
}

std::string name_of(const Digest& digest) {
  return fmt::format("file-{:016x}{:016x}", digest[0], digest[1]);
}

ImageFile::ImageFile(std::string path) : path_(std::move(path)) {
  const os::Descriptor file = open_to_read(path_);
  std::uint64_t sum = read_header(file);
  const bool is_format_1 = header().version == 1;
  std::uint64_t offset = (is_format_1 ? header().page_count + 1 : 1) * page;
  const auto read_table = [&](auto& table, std::uint32_t count) {
    table.resize(count);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(table));
    read_fully(file, offset, bytes, path_);
    offset += bytes.size();
    sum = checksum(bytes, sum);
  };
  if (is_format_1) {
    std::vector<FileOfFormat1> old_files;
    read_table(tables_.regions, header().region_count);
    read_table(tables_.objects, header().object_count);
    read_table(old_files, header().file_count);
    read_table(tables_.blocks, header().block_count);
    read_table(tables_.text, header().text_size);
    std::ranges::transform(old_files, std::back_inserter(tables_.files), convert);
    tables_.packs = {{.page_count = header().page_count + 1}};
  } else {
    tables_.for_each_table(read_table);
  }
  if (sum != header().checksum) {
    reject("its header and tables do not match their checksum");
  }
  check_files();
  check_regions();
  std::uint64_t page_count = 0;
  for (const PageBlock& block : blocks()) {
    check_block(block);
    first_pages_.push_back(std::exchange(page_count, page_count + block.pages.count()));
  }
  if (page_count != header().page_count) {
    reject("its blocks do not add up to its pages");
  }
}

std::string ImageFile::path_of(const Pack& pack) const {
  return header().version == 1 ? path_ : path_.substr(0, path_.rfind('/') + 1) + name_of(pack);
}

std::string ImageFile::path_of(const StoredFile& file) const {
  return path_.substr(0, path_.rfind('/') + 1) + name_of(file.digest);
}

std::vector<StoredPage> ImageFile::read_page_table() const {
  std::vector<StoredPage> table(header().page_count);
  if (header().version == 1) {
    for (std::uint32_t place = 0; StoredPage & entry : table) {
      entry.place = ++place;
    }
    return table;
  }
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(table));
  read_fully(open_to_read(path_), size_ - bytes.size(), bytes, path_);
  const auto is_in_pack = [this](const StoredPage& entry) {
    return entry.pack < packs().size() && entry.place < packs()[entry.pack].page_count;
  };
  if (checksum(bytes) != header().page_table_checksum || !std::ranges::all_of(table, is_in_pack)) {
    reject("its page table does not match its checksum");
  }
  return table;
}

void ImageFile::relocate_files(FunctionRef<std::string(const std::string&)> relocate) {
  const auto rename = [&](TextOffset& name) {
    const std::string path = relocate(text(name));
    name = TextOffset{narrow<std::uint32_t>(tables_.text.size())};
    tables_.text.insert(tables_.text.end(), path.c_str(), path.c_str() + path.size() + 1);
  };
  for (RequiredFile& file : tables_.files) {
    rename(file.path);
  }
  for (FileDescription& description : tables_.descriptions) {
    rename(description.path);
  }
  // An unlinked file is restored in its old directory, which may have moved too.
  for (MemoryObject& object : tables_.objects) {
    if (object.has(MemoryObject::is_on_disk) || object.has(MemoryObject::is_stored_whole)) {
      rename(object.name);
    }
  }
}

void ImageFile::reject(std::string_view flaw) const {
  fail_as_damaged(path_, flaw);
}

/// Returns the checksum so far.
std::uint64_t ImageFile::read_header(const os::Descriptor& file) {
  std::array<std::byte, page> first_page;
  read_fully(file, 0, first_page, path_);
  std::memcpy(&tables_.header, first_page.data(), sizeof tables_.header);
  if (tables_.header.magic != magic) {
    reject("it does not start as an image does");
  }
  if (tables_.header.version == 0 || tables_.header.version > format_version) {
    fail(ErrorClass::other,
         "'{}' is damaged, or of a later release: it has format {}, and this release reads up to {}", path_,
         tables_.header.version, format_version);
  }
  size_ = os::check(::lseek(file.get(), 0, SEEK_END), "measure an image");
  const bool is_format_1 = header().version == 1;
  std::uint64_t expected =
      page + std::min(header().page_count, largest_extent / page) * (is_format_1 ? page : sizeof(StoredPage));
  tables_.for_each_table(
      [&](const auto& table, std::uint32_t length) { expected += length * sizeof table[0]; });
  expected -= is_format_1 ? header().file_count * (sizeof(RequiredFile) - sizeof(FileOfFormat1)) : 0;
  if (size_ != expected) {
    reject(fmt::format("it has {} bytes instead of {}", size_, expected));
  }
  tables_.header.machine.kernel_release.back() = '\0';
  std::memset(first_page.data() + offsetof(ImageHeader, checksum), 0, sizeof tables_.header.checksum);
  return checksum(first_page);
}

void ImageFile::check_text(TextOffset start, std::uint64_t size) const {
  if (number(start) + size >= tables_.text.size() || tables_.text.back() != '\0') {
    reject("a name lies outside its text");
  }
}

void ImageFile::check_files() const {
  for (const MemoryObject& object : tables_.objects) {
    check_text(object.name);
    if (object.size > largest_extent) {
      reject("one of its objects is too large");
    }
    if (object.has(MemoryObject::is_named) && !std::string_view(text(object.name)).starts_with("/dev/shm/")) {
      reject("its shared memory lies outside /dev/shm");
    }
  }
  for (const RequiredFile& needed : tables_.files) {
    check_text(needed.path);
    check_text(needed.locks);
    if (needed.access > FileAccess::write) {
      reject("one of its files is used in an unknown way");
    }
  }
  for (const FileDescription& description : tables_.descriptions) {
    check_text(description.path);
    check_text(description.locks);
    check_text(description.contents, description.contents_size);
    if (description.kind > FileDescription::Kind::event_poll) {
      reject("a descriptor is of an unknown kind");
    }
    if (description.object != FileDescription::no_object && description.object >= tables_.objects.size()) {
      reject("a descriptor leads to what is not listed");
    }
  }
  const auto is_listed = [this](const StoredFile& file) { return file.object < objects().size(); };
  if (!std::ranges::all_of(stored_files(), is_listed) || header().program > objects().size()) {
    reject("a mapped file is not listed");
  }
  if (header().vdso_size > 0) {
    check_text(header().vdso_code, header().vdso_size);
  }
}

void ImageFile::check_regions() const {
  std::uint64_t end = 0;
  for (const MemoryRegion& region : tables_.regions) {
    const bool is_in_order = region.start >= end && region.start < end_of_addresses && region.size > 0 &&
                             region.size <= end_of_addresses - region.start;
    end = region.start + region.size;
    if (!is_in_order || (region.start | region.size | region.offset) % page != 0 ||
        (region.start < restorer_end && end > restorer_start)) {
      reject("a region lies where none can");
    }
    const std::size_t sources = region.backing == MemoryRegion::Backing::object ? tables_.objects.size()
                                : region.backing == MemoryRegion::Backing::file ? tables_.files.size()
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
    fits = block.owner < tables_.objects.size() && block.start <= largest_extent;
  } else if (const auto next =
                 std::ranges::upper_bound(tables_.regions, block.start, {}, &MemoryRegion::start);
             next != tables_.regions.begin()) {
    fits = (next[-1].traits & MemoryRegion::shared) == 0 && end <= next[-1].start + next[-1].size;
  }
  if (!fits || end <= block.start || block.start % page != 0 ||
      block.start / block_span != (end - 1) / block_span) {
    reject("a block belongs nowhere");
  }
}

std::vector<std::byte> encode_image(Tables& tables, std::span<const StoredPage> page_table) {
  ImageHeader& header = tables.header;
  header.checksum = 0;
  header.page_count = page_table.size();
  header.page_table_checksum = checksum(std::as_bytes(page_table));
  tables.for_each_table(
      [](const auto& table, std::uint32_t& length) { length = narrow<std::uint32_t>(table.size()); });
  std::vector<std::byte> bytes(page);
  std::memcpy(bytes.data(), &header, sizeof header);
  std::uint64_t sum = checksum(bytes);
  tables.for_each_table([&](const auto& table, std::uint32_t /*length*/) {
    const auto part = std::as_bytes(std::span(table));
    sum = checksum(part, sum);
    bytes.insert(bytes.end(), part.begin(), part.end());
  });
  header.checksum = sum;
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

}  // namespace ductile::image
