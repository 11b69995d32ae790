#pragma once

// What a host's processes had in the previous checkpoint. Their agent writes a sorted table of these into a
// memory file, so that they can tell which pages have changed. Saved libraries depend on the layout.

#include <algorithm>
#include <compare>
#include <span>

#include "image/checksum.hpp"
#include "image/format.hpp"

namespace ductile::image {

struct BlockKey {
  /// The key of a process's Lineage, or of an object.
  std::uint64_t owner = 0;
  /// A multiple of `block_span`.
  std::uint64_t start = 0;

  BlockKey() = default;
  BlockKey(std::uint64_t owner, std::uint64_t position)
      : owner(owner), start(position - position % block_span) {}

  auto operator<=>(const BlockKey&) const = default;
};

/// Pages are compared by their checksums, so it does no harm if another file has got the inode since.
inline std::uint64_t owner_key_of(const MemoryObject& object) {
  const std::array identity{object.device, object.inode};
  return checksum(std::as_bytes(std::span(identity)));
}

struct PreviousBlock {
  BlockKey key;
  /// Of the process's Lineage.
  std::uint64_t serial = 0;
  std::array<StoredPage, pages_per_block> pages{};
};

/// The entries for the pages from `position` to the block's end. It is empty if the block is new.
inline std::span<const StoredPage> find_previous_pages(std::span<const PreviousBlock> blocks,
                                                       std::uint64_t owner, std::uint64_t position,
                                                       std::uint64_t* serial = nullptr) {
  const BlockKey key(owner, position);
  const auto found = std::ranges::lower_bound(blocks, key, {}, &PreviousBlock::key);
  if (found == blocks.end() || found->key != key) {
    return {};
  }
  if (serial != nullptr) {
    *serial = found->serial;
  }
  return std::span(found->pages).subspan(position % block_span / page);
}

}  // namespace ductile::image
