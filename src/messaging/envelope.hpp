#pragma once

#include <cstdint>

#include "base/ids.hpp"

namespace ductile::messaging {

/// The job-wide name of a space in which messages match. A receiver need not know of a context before
/// messages for it arrive.
enum class ContextId : std::uint64_t {};

/// A communicator's id has its two low bits clear. They divide its messages into planes, which never mix.
enum class Plane : std::uint8_t {
  point_to_point = 0,
  /// The messages of collectives. In an intercommunicator, those that cross to the other side.
  collective = 1,
  /// The steps of a collective that stay within one side of an intercommunicator.
  one_side = 2,
  /// Collectives that one side of an intercommunicator holds by itself.
  side_alone = 3,
};

constexpr Plane plane_of(ContextId context) {
  return static_cast<Plane>(number(context) % 4);
}

constexpr ContextId on_plane(ContextId context, Plane plane) {
  return ContextId{number(context) - number(plane_of(context)) + number(plane)};
}

inline constexpr Rank any_source = -1;
inline constexpr Tag any_tag = -2;
/// Marks an active message: it goes to the ActiveMessageHandler of its context, and no receive matches it.
inline constexpr Tag active_tag = -3;

/// What a message is matched by. A receive's envelope may hold wildcards.
struct Envelope {
  ContextId context{};
  Rank source = 0;
  Tag tag = 0;

  bool has_wildcard() const { return source == any_source || tag == any_tag; }

  bool admits(const Envelope& message) const {
    return context == message.context && (source == message.source || source == any_source) &&
           (tag == message.tag || tag == any_tag);
  }

  bool operator==(const Envelope&) const = default;
};

}  // namespace ductile::messaging
