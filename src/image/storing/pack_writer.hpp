#pragma once

#include <atomic>
#include <mutex>

#include "base/pinned.hpp"
#include "image/staging.hpp"
#include "image/storing/previous_pages.hpp"
#include "image/storing/storage_guard.hpp"

namespace ductile::image {

/// Finds a place for the pages of one host's part of a checkpoint: an unchanged page stays in its pack, which
/// the checkpoint gets by a hard link, and the others go into a new one. Several threads may store blocks at
/// once.
class PackWriter : Pinned {
 public:
  /// `number` is the checkpoint's.
  PackWriter(const PreviousPages& previous, std::string folder, std::uint32_t number, StorageGuard guard);

  /// Adds the block's entries to `table`. `changed` has the changed pages, and is overwritten.
  void store(const StagedBlock& block, std::byte* changed, std::vector<StoredPage>& table);

  /// Makes the new pack durable. No block may follow.
  void finish();
  /// The packs that the table names, which it then names by their index in the result.
  std::vector<Pack> list_packs(std::span<StoredPage> table) const;

 private:
  struct OldPack {
    std::once_flag is_opened;
    os::Descriptor file;
    std::once_flag is_tried;
    bool is_linked = false;
  };

  bool try_to_keep(std::uint32_t pack);
  void read_old(const StoredPage& entry, std::byte* buffer);
  /// Returns the place of the first page.
  std::uint32_t append(std::span<const std::byte> pages);

  const PreviousPages& previous_;
  std::string folder_;
  std::uint32_t number_;
  StorageGuard guard_;
  std::vector<OldPack> old_packs_;
  std::uint64_t id_;
  std::string path_;
  std::once_flag is_created_;
  os::Descriptor file_;
  std::atomic<std::uint64_t> page_count_ = 0;
};

}  // namespace ductile::image
