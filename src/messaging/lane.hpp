#pragma once

// How a group's member maps to the endpoint that carries one of its communicators.
//
// Threads that use different communicators of one member must not contend for one lock. So a member may have
// several endpoints, its lanes, and a communicator runs on the same lane at all its members.
//
// An endpoint's index is a slot in its process and, above that, a lane. A member's index is the slot and,
// above the lane's bits, how often the slot has been used before: so a new member is never taken for a
// departed one.

#include <cstdint>

#include "base/ids.hpp"

namespace ductile::messaging {

enum class Lane : std::uint32_t {};

inline constexpr std::uint32_t max_members = 1024;
inline constexpr std::uint32_t lane_count = 8;

constexpr EndpointIndex member_index(std::uint32_t slot, std::uint32_t earlier_uses) {
  constexpr std::uint32_t distinct_uses = 1 << 18;
  return EndpointIndex{slot + earlier_uses % distinct_uses * max_members * lane_count};
}

constexpr Lane lane_of(Address endpoint) {
  return Lane{number(endpoint.endpoint) / max_members % lane_count};
}

constexpr Address on_lane(Address member, Lane lane) {
  return {member.process, EndpointIndex{number(member.endpoint) % max_members + number(lane) * max_members}};
}

}  // namespace ductile::messaging
