#include "messaging/roster.hpp"

#include <algorithm>

namespace ductile::messaging {
namespace {

StridedSet keys_of(std::span<const Address> addresses) {
  StridedSet keys;
  for (const Address address : addresses) {
    keys.append(key_of(address));
  }
  return keys;
}

}  // namespace

Roster::Roster(std::span<const Address> addresses) : Roster(keys_of(addresses)) {}

Roster::Roster(StridedSet keys) : keys_(std::move(keys)) {
  constexpr std::size_t few_runs = 17;
  if (keys_.run_count() > few_runs) {
    for (Rank rank = 0; rank < size(); ++rank) {
      ranks_by_key_.emplace_back(key_of((*this)[rank]), rank);
    }
    std::sort(ranks_by_key_.begin(), ranks_by_key_.end());
  }
}

std::optional<Rank> Roster::rank_of(Address address) const {
  const std::uint64_t key = key_of(address);
  if (!ranks_by_key_.empty()) {
    const auto found = std::lower_bound(ranks_by_key_.begin(), ranks_by_key_.end(), std::pair(key, Rank{0}));
    return found != ranks_by_key_.end() && found->first == key ? std::optional(found->second) : std::nullopt;
  }
  return keys_.index_of(key);
}

std::vector<Address> Roster::addresses() const {
  std::vector<Address> all;
  all.reserve(size());
  for (Rank rank = 0; rank < size(); ++rank) {
    all.push_back((*this)[rank]);
  }
  return all;
}

ProcessSet Roster::processes() const {
  if (keys_.run_count() == 1 && keys_.run(0).stride == 1) {
    return {(*this)[0].process, keys_.size()};
  }
  std::vector<Address> members = addresses();
  std::ranges::sort(members);
  ProcessSet holders;
  for (auto member = members.begin(); member != members.end(); ++member) {
    if (member == members.begin() || member->process != member[-1].process) {
      holders.append(member->process);
    }
  }
  return holders;
}

}  // namespace ductile::messaging
