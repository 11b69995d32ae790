#include "image/capture/image_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/checked.hpp"
#include "image/checksum.hpp"
#include "os/clock.hpp"
#include "os/file_size_signal.hpp"

namespace ductile::image {
namespace {

bool is_blank(const std::byte* data) {
  return data[0] == std::byte{0} && std::memcmp(data, data + 1, page - 1) == 0;
}

ImageTables<CaptureVector> make_tables(std::pmr::memory_resource* memory, Lineage lineage) {
  return {{.lineage = lineage},
          CaptureVector<MemoryRegion>(memory),
          CaptureVector<MemoryObject>(memory),
          CaptureVector<RequiredFile>(memory),
          CaptureVector<PageBlock>(memory),
          CaptureVector<char>(memory),
          CaptureVector<FileDescription>(memory),
          CaptureVector<StoredFile>(memory),
          CaptureVector<Pack>(memory)};
}

}  // namespace

RequiredFile measure_file(CaptureContext& context, std::string_view path, FileAccess access) {
  struct statx status {};
  context.check(::statx(AT_FDCWD, path.data(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status), "examine",
                path);
  if (!S_ISREG(status.stx_mode)) {
    return {.inode = status.stx_ino};
  }
  return {.size = status.stx_size,
          .modified = status.stx_mtime.tv_sec * os::second + status.stx_mtime.tv_nsec,
          .inode = status.stx_ino,
          .access = access};
}

PageSet first_pages(std::uint64_t count) {
  PageSet pages;
  for (std::uint64_t index = 0; index < count; ++index) {
    pages.add(index);
  }
  return pages;
}

ImageWriter::ImageWriter(CaptureContext& context, SharedCheckpointState& shared_state, Staging staging,
                         Lineage lineage)
    : context_(context),
      shared_state_(shared_state),
      staging_(staging),
      tables_(make_tables(&context.scratch_memory(), lineage)),
      scratch_(static_cast<std::byte*>(context.scratch_memory().allocate(block_span, page))) {}

TextOffset ImageWriter::add_text(std::string_view text) {
  const TextOffset start{static_cast<std::uint32_t>(tables_.text.size())};
  tables_.text.insert(tables_.text.end(), text.begin(), text.end());
  tables_.text.push_back('\0');
  return start;
}

std::uint32_t ImageWriter::add_object(MemoryObject object, std::string_view name) {
  const auto known = std::ranges::find_if(tables_.objects, [&](const MemoryObject& other) {
    return other.device == object.device && other.inode == object.inode;
  });
  const auto index = static_cast<std::uint32_t>(known - tables_.objects.begin());
  if (known == tables_.objects.end()) {
    object.name = add_text(name);
    tables_.objects.push_back(object);
  } else {
    known->name = object.has(MemoryObject::is_named) ? add_text(name) : known->name;
    merge(*known, object);
  }
  return index;
}

std::uint32_t ImageWriter::add_file(RequiredFile file, std::string_view path, std::string_view locks) {
  const auto known = std::ranges::find_if(
      tables_.files, [&](const RequiredFile& other) { return &tables_.text[number(other.path)] == path; });
  const auto index = static_cast<std::uint32_t>(known - tables_.files.begin());
  if (!locks.empty()) {
    file.is_locked = 1;
    file.locks = add_text(locks);
  } else if (known != tables_.files.end()) {
    file.is_locked = known->is_locked;
    file.locks = known->locks;
  }
  if (known == tables_.files.end()) {
    file.path = add_text(path);
    tables_.files.push_back(file);
  } else {
    file.path = known->path;
    file.access = std::max(file.access, known->access);
    *known = file;
  }
  return index;
}

std::uint32_t ImageWriter::add_stored_file(MemoryObject object, std::string_view name,
                                           std::int64_t modified) {
  const bool is_known = has_object(object.device, object.inode, MemoryObject::is_stored_whole);
  object.traits |= MemoryObject::has_exact_size | MemoryObject::is_stored_whole;
  const std::uint32_t index = add_object(object, name);
  if (!is_known) {
    tables_.stored_files.push_back({.object = index, .modified = modified});
    has_young_file_ = has_young_file_ || is_young(modified);
  }
  return index;
}

std::uint32_t ImageWriter::add_description(FileDescription description, std::string_view path,
                                           std::string_view locks, std::string_view contents) {
  description.path = add_text(path);
  description.locks = add_text(locks);
  description.contents = add_text(contents);
  description.contents_size = static_cast<std::uint32_t>(contents.size());
  tables_.descriptions.push_back(description);
  return static_cast<std::uint32_t>(tables_.descriptions.size() - 1);
}

bool ImageWriter::has_object(std::uint64_t device, std::uint64_t inode, MemoryObject::Trait trait) const {
  return std::ranges::any_of(tables_.objects, [&](const MemoryObject& object) {
    return object.device == device && object.inode == inode && object.has(trait);
  });
}

bool ImageWriter::claim(std::uint32_t object, std::uint64_t offset, std::uint64_t size) {
  return shared_state_.claim(tables_.objects[object], offset, size);
}

void ImageWriter::compare_with_previous() {
  const int file = context_.open(path_in_agent(staging_.header.agent, staging_.header.previous_blocks));
  const std::span<const std::byte> bytes = context_.map_for_now(file);
  previous_ = {reinterpret_cast<const PreviousBlock*>(bytes.data()), bytes.size() / sizeof(PreviousBlock)};
  context_.close(file);
}

std::uint64_t ImageWriter::owner_key(std::uint32_t owner) const {
  return owner == address_space ? tables_.header.lineage.key : owner_key_of(tables_.objects[owner]);
}

ImageWriter::Sample ImageWriter::take_sample(const PageSource& source, const PageSet& pages,
                                             std::span<const StoredPage> previous) {
  constexpr std::uint64_t most_sampled = 8;
  // An odd stride does not fall in step with the rows of an array.
  const std::uint64_t stride = pages.count() / most_sampled | 1;
  Sample sample;
  std::uint64_t seen = 0;
  pages.for_each([&](std::uint64_t index) {
    if (seen++ % stride == stride / 2) {
      const std::byte* bytes = source.bytes + index * page;
      const std::uint64_t sum = previous.empty() ? 0 : previous[index].checksum;
      ++sample.size;
      sample.changed += (sum == 0 ? is_blank(bytes) : checksum_of_page(bytes) == sum) ? 0 : 1;
    }
  });
  return sample;
}

bool ImageWriter::seems_unchanged(const PageSource& source) const {
  const std::span previous = find_previous_pages(previous_, owner_key(source.owner), source.start);
  return !previous.empty() &&
         take_sample(source, source.pages.without(source.unwritten), previous).changed <= 1;
}

void ImageWriter::add_pages(const PageSource& source) {
  if (shared_state_.stage() == SharedCheckpointState::Stage::over) {
    context_.fail("the checkpoint was called off");
  }
  StagedBlock block{.start = source.start, .owner = source.owner, .owner_key = owner_key(source.owner)};
  std::uint64_t serial = 0;
  const std::span previous = find_previous_pages(previous_, block.owner_key, source.start, &serial);
  // Writes are known since the latest capture, which need not be the one that was committed.
  const PageSet unwritten = serial + 1 == tables_.header.lineage.serial ? source.unwritten : PageSet();
  // Copying a page takes no longer than comparing it. The agent compares what is copied, while the job runs.
  const Sample sample = take_sample(source, source.pages.without(unwritten), previous);
  const bool compares = 2 * sample.changed < sample.size;
  const std::uint64_t largest_piece = staging_.header.largest_piece();
  std::uint64_t piece = 0;
  source.pages.for_each([&](std::uint64_t index) {
    if (piece == largest_piece) {
      stage(block, source.bytes);
      block.is_continuation = 1;
      block.pages = block.changed = {};
      piece = 0;
    }
    const std::byte* bytes = source.bytes + index * page;
    const std::uint64_t sum = previous.empty() ? 0 : previous[index].checksum;
    if (sum != 0 && (unwritten.has(index) || (compares && checksum_of_page(bytes) == sum))) {
      block.pages.add(index);
    } else if (source.is_overlay || !is_blank(bytes)) {
      block.pages.add(index);
      block.changed.add(index);
      ++piece;
    }
  });
  if (block.pages.count() > 0) {
    stage(block, source.bytes);
  }
}

void ImageWriter::stage(const StagedBlock& block, const std::byte* bytes) {
  StagingHeader& header = staging_.header;
  wait_for_agent([&] { return header.produced - header.consumed <= header.most_ahead; });
  std::array<std::byte, page> record{};
  std::memcpy(record.data(), &block, sizeof block);
  std::array<iovec, 1 + pages_per_block / 2> parts{{{record.data(), page}}};
  std::size_t count = 1;
  block.changed.for_each_run([&](std::uint64_t distance, std::uint64_t size) {
    parts[count++] = {const_cast<std::byte*>(bytes) + distance, size};
  });
  write_at(header.offset_of_block(header.produced), std::span(parts).first(count));
  header.produced += static_cast<std::uint32_t>(1 + block.changed.count());
  os::futex_wake(header.produced, ~0U);
}

void ImageWriter::wait_for_agent(FunctionRef<bool()> is_done) {
  for (std::uint32_t seen = staging_.header.consumed; !is_done(); seen = staging_.header.consumed) {
    staging_.header.is_waiting = 1;
    if (shared_state_.is_over()) {
      context_.fail("the checkpoint was called off");
    }
    if (staging_.header.phase == StagingHeader::Phase::failed) {
      context_.fail("{}", staging_.header.failure.data());
    }
    os::futex_wait(staging_.header.consumed, seen, ~0U, os::now() + 5 * os::millisecond);
  }
}

void ImageWriter::add_contents(std::uint32_t object, int descriptor, bool skips_holes) {
  const std::uint64_t size = tables_.objects[object].size;
  const std::string_view name = &tables_.text[number(tables_.objects[object].name)];
  const off_t position = ::lseek(descriptor, 0, SEEK_CUR);
  for (std::uint64_t offset = 0; offset < size; offset += block_span) {
    if (skips_holes) {
      const off_t data = ::lseek(descriptor, static_cast<off_t>(offset), SEEK_DATA);
      const bool is_at_end = data < 0 && errno == ENXIO;
      ::lseek(descriptor, position, SEEK_SET);
      offset = std::max<off_t>(data, static_cast<off_t>(offset)) / block_span * block_span;
      if (is_at_end || offset >= size) {
        return;
      }
    }
    const std::uint64_t length = std::min(block_span, round_up(size, page) - offset);
    if (!claim(object, offset, length)) {
      continue;
    }
    std::uint64_t filled = 0;
    while (const std::uint64_t read = context_.check(
               ::pread(descriptor, scratch_ + filled, length - filled, static_cast<off_t>(offset + filled)),
               "read", name)) {
      filled += read;
    }
    std::memset(scratch_ + filled, 0, length - filled);
    add_pages({object, offset, scratch_, first_pages(length / page)});
  }
}

void ImageWriter::finish() {
  std::array<iovec, 9> parts{{{&tables_.header, sizeof tables_.header}}};
  std::size_t count = 1;
  std::uint64_t size = sizeof tables_.header;
  tables_.for_each_table([&](auto& table, std::uint32_t& length) {
    length = static_cast<std::uint32_t>(table.size());
    size += (parts[count++] = {table.data(), std::span(table).size_bytes()}).iov_len;
  });
  write_at(staging_.header.offset_of_tables(), parts);
  staging_.header.tables_size = size;
  os::futex_wake(staging_.header.produced, ~0U);
  // If the program went on and changed such a file, the file's time might not show it.
  wait_for_agent([this] { return !has_young_file_ || staging_.header.is_stored != 0; });
}

void ImageWriter::write_at(std::uint64_t offset, std::span<iovec> parts) {
  while (!parts.empty()) {
    const auto write = [&] {
      const os::FileSizeSignalGuard guard;
      return ::pwritev(staging_.file, parts.data(), static_cast<int>(parts.size()),
                       static_cast<off_t>(offset));
    };
    std::uint64_t written = context_.check(write(), "hand its memory over");
    offset += written;
    for (; !parts.empty() && written >= parts.front().iov_len; parts = parts.subspan(1)) {
      written -= parts.front().iov_len;
    }
    if (!parts.empty()) {
      parts.front() = {static_cast<std::byte*>(parts.front().iov_base) + written,
                       parts.front().iov_len - written};
    }
  }
}

}  // namespace ductile::image
