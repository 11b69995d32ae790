#include "transport/fabric/region_cache.hpp"

#include <algorithm>

namespace ductile::transport::fabric {

void RegionCache::review_changes() {
  watch_->review(changes_seen_, [this](AddressRange change) {
    entries_.remove_if([&](const Entry& entry) { return entry.range.overlaps(change); });
  });
}

std::shared_ptr<const Region> RegionCache::find_or_register(std::span<const std::byte> memory,
                                                            fid_ep* endpoint) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
  const AddressRange range{begin, begin + memory.size()};
  const auto find = [&] {
    return std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.range.contains(range); });
  };
  drop_stale();
  if (find() != entries_.end() && !watch_->is_accounted_for(range)) {
    entries_.remove_if([&](const Entry& entry) { return entry.range.overlaps(range); });
  }
  if (watch_ != nullptr) {
    review_changes();
  }
  if (const auto found = find(); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return found->region;
  }
  // The watch comes first, so that it misses no change to the pages that are pinned.
  const bool can_keep = watch_ != nullptr && watch_->try_watch(range);
  int error = 0;
  Region region = domain_.try_register(memory, access_, endpoint, error);
  if (!region.handle && !entries_.empty()) {
    clear();
    region = domain_.try_register(memory, access_, endpoint, error);
  }
  auto shared = region.handle ? std::make_shared<const Region>(std::move(region)) : nullptr;
  if (shared && can_keep) {
    entries_.push_front({range, shared});
    trim();
  }
  return shared;
}

void RegionCache::trim() {
  constexpr std::size_t most_entries = 256;
  constexpr Bytes most_bytes = 512 * mebibyte;
  std::size_t count = 0;
  Bytes bytes = 0;
  entries_.remove_if([&](const Entry& entry) {
    bytes += entry.range.end - entry.range.begin;
    return ++count > most_entries || bytes > most_bytes;
  });
}

void RegionCache::forget(const Region& region) {
  entries_.remove_if([&](const Entry& entry) { return entry.region.get() == &region; });
}

}  // namespace ductile::transport::fabric
