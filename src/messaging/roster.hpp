#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/process_set.hpp"
#include "base/ref.hpp"

namespace ductile::messaging {

/// Who has which rank: an immutable, ordered set of addresses. A regular one takes a few words whatever
/// its size.
class Roster final : public RefCounted {
 public:
  /// The first endpoints of `size` consecutive processes.
  Roster(ProcessId first, Rank size) { keys_.append(number(first), static_cast<std::uint32_t>(size)); }
  /// Each key is the `key_of` an address.
  explicit Roster(StridedSet keys);
  /// The addresses must be distinct.
  explicit Roster(std::span<const Address> addresses);

  /// The first endpoints of these processes.
  static Ref<const Roster> of(const ProcessSet& processes) { return make_ref<Roster>(processes.ids()); }

  Rank size() const { return static_cast<Rank>(keys_.size()); }

  Address operator[](Rank rank) const {
    const std::uint64_t key = keys_[static_cast<std::uint32_t>(rank)];
    return {ProcessId{static_cast<std::uint32_t>(key)}, EndpointIndex{static_cast<std::uint32_t>(key >> 32)}};
  }

  std::optional<Rank> rank_of(Address address) const;

  std::vector<Address> addresses() const;
  /// The processes that hold its members, in the order of their ids.
  ProcessSet processes() const;

  /// The same members in the same order.
  bool operator==(const Roster& other) const { return keys_ == other.keys_; }

 private:
  StridedSet keys_;
  /// Only where the runs are too many to search in turn.
  std::vector<std::pair<std::uint64_t, Rank>> ranks_by_key_;
};

}  // namespace ductile::messaging
