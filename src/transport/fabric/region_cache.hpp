#pragma once

#include <list>
#include <memory>

#include "transport/fabric/domain.hpp"
#include "transport/fabric/mapping_watch.hpp"

namespace ductile::transport::fabric {

/// Registers the program's buffers for one kind of access, and keeps the registrations that a MappingWatch
/// can vouch for. Without a watch it keeps none.
class RegionCache : Pinned {
 public:
  RegionCache(Domain& domain, std::uint64_t access, MappingWatch* watch)
      : domain_(domain), access_(access), watch_(watch) {}

  /// Null if the memory cannot be registered, as when `ulimit -l` is used up.
  std::shared_ptr<const Region> find_or_register(std::span<const std::byte> memory, fid_ep* endpoint);
  /// The region is closed once nobody else holds it.
  void forget(const Region& region);
  void clear() { entries_.clear(); }

  /// Unpins the pages that the program has freed.
  void drop_stale() {
    if (watch_ != nullptr && watch_->has_news(changes_seen_)) [[unlikely]] {
      review_changes();
    }
  }

 private:
  struct Entry {
    AddressRange range;
    std::shared_ptr<const Region> region;
  };

  void review_changes();
  void trim();

  Domain& domain_;
  std::uint64_t access_;
  MappingWatch* watch_;
  std::uint64_t changes_seen_ = 0;
  /// The one that was used last comes first.
  std::list<Entry> entries_;
};

}  // namespace ductile::transport::fabric
