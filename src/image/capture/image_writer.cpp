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

/// Writeback is started after so many bytes, so that little is left for the final fsync.
constexpr std::uint64_t flush_interval = 4 * mebibyte;

bool is_blank(const std::byte* data) {
  return data[0] == std::byte{0} && std::memcmp(data, data + 1, page - 1) == 0;
}

std::byte* take_block(CaptureContext& context) {
  return static_cast<std::byte*>(context.scratch_memory().allocate(block_span, page));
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

ImageWriter::ImageWriter(CaptureContext& context, SharedCheckpointState& shared_state, int file,
                         std::string_view path)
    : context_(context),
      shared_state_(shared_state),
      file_(file),
      path_(path),
      staged_(take_block(context)),
      scratch_(take_block(context)) {}

TextOffset ImageWriter::add_text(std::string_view text) {
  const TextOffset start{static_cast<std::uint32_t>(text_.size())};
  text_.insert(text_.end(), text.begin(), text.end());
  text_.push_back('\0');
  return start;
}

std::uint32_t ImageWriter::add_object(MemoryObject object, std::string_view name) {
  const auto known = std::ranges::find_if(objects_, [&](const MemoryObject& other) {
    return other.device == object.device && other.inode == object.inode;
  });
  const auto index = static_cast<std::uint32_t>(known - objects_.begin());
  if (known == objects_.end()) {
    object.name = add_text(name);
    objects_.push_back(object);
  } else {
    known->name = object.has(MemoryObject::is_named) ? add_text(name) : known->name;
    merge(*known, object);
  }
  return index;
}

std::uint32_t ImageWriter::add_file(RequiredFile file, std::string_view path, std::string_view locks) {
  const auto known = std::ranges::find_if(
      files_, [&](const RequiredFile& other) { return &text_[number(other.path)] == path; });
  const auto index = static_cast<std::uint32_t>(known - files_.begin());
  if (!locks.empty()) {
    file.is_locked = 1;
    file.locks = add_text(locks);
  } else if (known != files_.end()) {
    file.is_locked = known->is_locked;
    file.locks = known->locks;
  }
  if (known == files_.end()) {
    file.path = add_text(path);
    files_.push_back(file);
  } else {
    file.path = known->path;
    file.access = std::max(file.access, known->access);
    *known = file;
  }
  return index;
}

std::uint32_t ImageWriter::add_description(FileDescription description, std::string_view path,
                                           std::string_view locks) {
  description.path = add_text(path);
  description.locks = add_text(locks);
  descriptions_.push_back(description);
  return static_cast<std::uint32_t>(descriptions_.size() - 1);
}

bool ImageWriter::is_named(std::uint64_t device, std::uint64_t inode) const {
  return std::ranges::any_of(objects_, [&](const MemoryObject& object) {
    return object.device == device && object.inode == inode && object.has(MemoryObject::is_named);
  });
}

bool ImageWriter::claim(std::uint32_t object, std::uint64_t offset, std::uint64_t size) {
  return shared_state_.claim(objects_[object], offset, size);
}

void ImageWriter::stage(const std::byte* source, const PageSet& wanted) {
  staged_pages_ = {};
  std::byte* next = staged_;
  for (std::uint64_t index = 0; index < pages_per_block; ++index) {
    if (wanted.has(index) && !is_blank(source + index * page)) {
      std::memcpy(next, source + index * page, page);
      next += page;
      staged_pages_.add(index);
    }
  }
}

void ImageWriter::write_staged(std::uint32_t owner, std::uint64_t start) {
  if (shared_state_.stage() == SharedCheckpointState::Stage::over) {
    context_.fail("the checkpoint was called off");
  }
  const std::span<const std::byte> bytes(staged_, staged_pages_.count() * page);
  if (bytes.empty()) {
    return;
  }
  blocks_.push_back({.start = start, .checksum = checksum(bytes), .owner = owner, .pages = staged_pages_});
  append(bytes);
  if (end_ - flushed_ >= flush_interval) {
    ::sync_file_range(file_, static_cast<off_t>(flushed_), static_cast<off_t>(end_ - flushed_),
                      SYNC_FILE_RANGE_WRITE);
    flushed_ = end_;
  }
}

void ImageWriter::add_contents(std::uint32_t object, int descriptor, bool skips_holes) {
  const std::uint64_t size = objects_[object].size;
  const std::string_view name = &text_[number(objects_[object].name)];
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
    stage(scratch_, first_pages(length / page));
    write_staged(object, offset);
  }
}

void ImageWriter::finish() {
  header_.page_count = end_ / page - 1;
  header_.region_count = static_cast<std::uint32_t>(regions_.size());
  header_.object_count = static_cast<std::uint32_t>(objects_.size());
  header_.file_count = static_cast<std::uint32_t>(files_.size());
  header_.block_count = static_cast<std::uint32_t>(blocks_.size());
  header_.text_size = static_cast<std::uint32_t>(text_.size());
  header_.description_count = static_cast<std::uint32_t>(descriptions_.size());
  std::memset(scratch_, 0, page);
  std::memcpy(scratch_, &header_, sizeof header_);
  header_.checksum = checksum({scratch_, page});
  for (const auto table : {std::as_bytes(std::span(regions_)), std::as_bytes(std::span(objects_)),
                           std::as_bytes(std::span(files_)), std::as_bytes(std::span(blocks_)),
                           std::as_bytes(std::span(text_))}) {
    header_.checksum = checksum(table, header_.checksum);
    append(table);
  }
  if (const auto table = std::as_bytes(std::span(descriptions_)); !table.empty()) {
    header_.checksum = checksum(table, header_.checksum);
    append(table);
  }
  std::memcpy(scratch_, &header_, sizeof header_);
  write_at(0, {scratch_, page});
  context_.check(::fsync(file_), "write", path_);
}

void ImageWriter::append(std::span<const std::byte> bytes) {
  write_at(end_, bytes);
  end_ += bytes.size();
}

void ImageWriter::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto write = [&] {
      const os::FileSizeSignalGuard guard;
      return ::pwrite(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    };
    const std::uint64_t written = context_.check(write(), "write", path_);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

}  // namespace ductile::image
