#pragma once

// How communicators get their context ids.
//
// A communicator's name is its parent's name and its number among the parent's children, so all members know
// it without a message, even when threads create several at once. The id is a 58-bit hash of that name, and
// travels in every header. Two live communicators of one endpoint collide with a chance of 2^-58 a pair, and
// then the second fails to be created: a collision never goes unnoticed.

#include <cstdint>
#include <string_view>

#include "base/mix.hpp"
#include "messaging/envelope.hpp"
#include "messaging/lane.hpp"
#include "messaging/roster.hpp"

namespace ductile::mpi {

using messaging::ContextId;

/// Which lane a communicator runs on, and what its members know of each other's lanes. It is part of the id,
/// so they agree on it.
enum class LanePlacement : std::uint64_t {
  /// The first lane, and it is not known whether the members have others.
  undecided,
  /// The first lane, and some member has no others.
  single_lane,
  /// This and the values after it name a lane, and say that every member has all lanes.
  first_of_lanes,
};

/// Below its hash, an id has four bits of LanePlacement and two of collective::Plane, which are clear.
inline constexpr unsigned plane_bits = 2;
inline constexpr std::uint64_t placement_values = 16;
static_assert(number(LanePlacement::first_of_lanes) + messaging::lane_count <= placement_values);

constexpr LanePlacement placement_of(ContextId context) {
  return LanePlacement{(number(context) >> plane_bits) % placement_values};
}

constexpr ContextId with_placement(ContextId context, LanePlacement placement) {
  constexpr std::uint64_t low_bits = (placement_values << plane_bits) - 1;
  return ContextId{(number(context) & ~low_bits) | number(placement) << plane_bits};
}

constexpr messaging::Lane lane_of(LanePlacement placement) {
  const std::uint64_t first = number(LanePlacement::first_of_lanes);
  return messaging::Lane{
      static_cast<std::uint32_t>(number(placement) < first ? 0 : number(placement) - first)};
}

constexpr LanePlacement placement_in_turn(std::uint64_t turn) {
  return LanePlacement{number(LanePlacement::first_of_lanes) + turn % messaging::lane_count};
}

/// The id for what `salt` tells apart under `parent`, with the same placement.
constexpr ContextId derive_context(ContextId parent, std::uint64_t salt) {
  return with_placement(ContextId{mix(mix(number(parent) + 1) + salt)}, placement_of(parent));
}

inline ContextId derive_context(ContextId parent, std::string_view salt) {
  ContextId context = derive_context(parent, salt.size());
  for (const char character : salt) {
    context = derive_context(context, static_cast<unsigned char>(character));
  }
  return context;
}

inline ContextId derive_context(ContextId parent, const messaging::Roster& salt) {
  ContextId context = derive_context(parent, salt.size());
  for (Rank rank = 0; rank < salt.size(); ++rank) {
    context = derive_context(context, key_of(salt[rank]));
  }
  return context;
}

inline constexpr ContextId world_context = derive_context({}, 1);
inline constexpr ContextId self_context = derive_context({}, 2);
/// The ancestors of the ids that have no parent communicator. See bootstrap.hpp.
inline constexpr ContextId unique_root = derive_context({}, 3);
inline constexpr ContextId stringtag_root = derive_context({}, 4);
/// The ancestor of the ids of communicators that the controller brings together and numbers.
inline constexpr ContextId round_root = derive_context({}, 5);

/// These salts cannot equal a child's number or a string's length, which serve as salts too.
inline constexpr std::uint64_t tag_salt = ~std::uint64_t{0};
inline constexpr std::uint64_t pair_salt = tag_salt - 1;
inline constexpr std::uint64_t leader_salt = tag_salt - 2;
inline constexpr std::uint64_t shrink_salt = tag_salt - 3;
inline constexpr std::uint64_t partition_salt = tag_salt - 16;

}  // namespace ductile::mpi
