#pragma once

#include <span>
#include <string_view>

#include "image/capture_context.hpp"
#include "image/format.hpp"
#include "image/shared_checkpoint_state.hpp"

namespace ductile::image {

/// Writes an image: the pages as they come, and the tables at the end.
class ImageWriter : Pinned {
 public:
  /// `path` is for messages.
  ImageWriter(CaptureContext& context, SharedCheckpointState& shared_state, int file, std::string_view path);

  ImageHeader& header() { return header_; }

  void add_region(const MemoryRegion& region) { regions_.push_back(region); }

  /// These return an index into the image's table. An object or file that is added again keeps its index, and
  /// a file then gets the later size and time, and the stronger access.
  std::uint32_t add_object(MemoryObject object, std::string_view name);
  std::uint32_t add_file(RequiredFile file, std::string_view path, std::string_view locks = {});

  std::uint32_t add_description(FileDescription description, std::string_view path, std::string_view locks);

  /// Whether the object is known as named shared memory.
  bool is_named(std::uint64_t device, std::uint64_t inode) const;

  /// Whether this process is the one to save that part of the object.
  bool claim(std::uint32_t object, std::uint64_t offset, std::uint64_t size);

  /// A buffer of one block, for data that has to be read before it can be staged.
  std::byte* scratch_block() { return scratch_; }

  /// Copies those of the `wanted` pages from `source` that are not all zeros, for `write_staged`. The copy is
  /// needed because some memory changes even while its process is parked, and the checksum must match what is
  /// written.
  void stage(const std::byte* source, const PageSet& wanted);
  void write_staged(std::uint32_t owner, std::uint64_t start);

  /// Saves those parts of the object, which is open as `descriptor`, that no other process has claimed.
  /// Skipping holes moves the file offset for a moment, so it must be off if other processes share that
  /// offset.
  void add_contents(std::uint32_t object, int descriptor, bool skips_holes = true);

  /// Makes the image durable.
  void finish();

 private:
  TextOffset add_text(std::string_view text);
  void append(std::span<const std::byte> bytes);
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  CaptureContext& context_;
  SharedCheckpointState& shared_state_;
  int file_;
  std::string_view path_;
  ImageHeader header_;
  CaptureVector<MemoryRegion> regions_{&context_.scratch_memory()};
  CaptureVector<MemoryObject> objects_{&context_.scratch_memory()};
  CaptureVector<RequiredFile> files_{&context_.scratch_memory()};
  CaptureVector<PageBlock> blocks_{&context_.scratch_memory()};
  CaptureVector<char> text_{&context_.scratch_memory()};
  CaptureVector<FileDescription> descriptions_{&context_.scratch_memory()};
  std::byte* staged_;
  PageSet staged_pages_;
  std::byte* scratch_;
  std::uint64_t end_ = page;
  std::uint64_t flushed_ = 0;
};

/// Describes a file as its server knows it. On NFS, a plain `stat` may answer from an old cache. `path` ends
/// with a zero byte.
RequiredFile measure_file(CaptureContext& context, std::string_view path, FileAccess access);

/// The first `count` pages.
PageSet first_pages(std::uint64_t count);

}  // namespace ductile::image
