#pragma once

#include <sys/uio.h>

#include <span>
#include <string_view>

#include "image/capture_context.hpp"
#include "image/format.hpp"
#include "image/previous_block.hpp"
#include "image/shared_checkpoint_state.hpp"
#include "image/staging.hpp"

namespace ductile::image {

/// A process's view of its staging file.
struct Staging {
  int file;
  StagingHeader& header;
};

/// Pages to be saved, which lie within one block.
struct PageSource {
  /// As in a PageBlock.
  std::uint32_t owner;
  std::uint64_t start;
  const std::byte* bytes;
  PageSet pages;
  /// Those that are known not to have been written since the process's latest capture.
  PageSet unwritten;
  /// Whether they lie over an object's pages, so that one of zeros must be saved too.
  bool is_overlay = false;
};

/// Stages an image: the changed pages as they come, and the tables at the end.
class ImageWriter : Pinned {
 public:
  ImageWriter(CaptureContext& context, SharedCheckpointState& shared_state, Staging staging,
              Lineage lineage = {});

  ImageHeader& header() { return tables_.header; }
  const StagingHeader& staging() const { return staging_.header; }

  void add_region(const MemoryRegion& region) { tables_.regions.push_back(region); }

  /// These return an index into the image's table. An object or file that is added again keeps its index, and
  /// a file then gets the later size and time, and the stronger access.
  std::uint32_t add_object(MemoryObject object, std::string_view name);
  std::uint32_t add_file(RequiredFile file, std::string_view path, std::string_view locks = {});
  /// Adds an object whose contents the agent takes from the file of that name.
  std::uint32_t add_stored_file(MemoryObject object, std::string_view name, std::int64_t modified);

  std::uint32_t add_description(FileDescription description, std::string_view path, std::string_view locks,
                                std::string_view contents = {});
  TextOffset add_text(std::string_view text);

  /// Whether the object is known, with that trait.
  bool has_object(std::uint64_t device, std::uint64_t inode, MemoryObject::Trait trait) const;

  /// Whether this process is the one to save that part of the object.
  bool claim(std::uint32_t object, std::uint64_t offset, std::uint64_t size);

  /// Makes the previous checkpoint's pages known. It maps them, so the process's mappings must have been
  /// listed.
  void compare_with_previous();

  /// A buffer of one block, for data that has to be read before it can be saved.
  std::byte* scratch_block() { return scratch_; }

  /// Whether a sample of the pages that may have been written is as it was at the previous checkpoint.
  bool seems_unchanged(const PageSource& source) const;
  /// Stages those of the pages that have changed, and are not all zeros.
  void add_pages(const PageSource& source);

  /// Saves those parts of the object, which is open as `descriptor`, that no other process has claimed.
  /// Skipping holes moves the file offset for a moment, so it must be off if other processes share that
  /// offset.
  void add_contents(std::uint32_t object, int descriptor, bool skips_holes = true);

  /// Hands the tables over. The process may go on afterwards.
  void finish();

 private:
  struct Sample {
    std::uint64_t size = 0;
    std::uint64_t changed = 0;
  };

  std::uint64_t owner_key(std::uint32_t owner) const;
  static Sample take_sample(const PageSource& source, const PageSet& pages,
                            std::span<const StoredPage> previous);
  void stage(const StagedBlock& block, const std::byte* bytes);
  void wait_for_agent(FunctionRef<bool()> is_done);
  void write_at(std::uint64_t offset, std::span<iovec> parts);

  CaptureContext& context_;
  SharedCheckpointState& shared_state_;
  Staging staging_;
  ImageTables<CaptureVector> tables_;
  std::span<const PreviousBlock> previous_;
  std::byte* scratch_;
  bool has_young_file_ = false;
};

/// Describes a file as its server knows it. On NFS, a plain `stat` may answer from an old cache. `path` ends
/// with a zero byte.
RequiredFile measure_file(CaptureContext& context, std::string_view path, FileAccess access);

/// The first `count` pages.
PageSet first_pages(std::uint64_t count);

}  // namespace ductile::image
