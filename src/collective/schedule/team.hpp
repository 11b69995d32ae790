#pragma once

#include <cstdint>
#include <limits>

#include "base/ids.hpp"
#include "base/ref.hpp"
#include "collective/schedule/hardware_tree.hpp"
#include "collective/schedule/host_grouping.hpp"
#include "messaging/envelope.hpp"
#include "messaging/roster.hpp"

namespace ductile::messaging {
class Endpoint;
}

namespace ductile::collective {

using messaging::Plane;

/// The ranks that take part in a collective, as one of them sees them. Both sides of an intercommunicator
/// share one context, and an envelope's source is the sender's rank in its own group.
struct Team {
  messaging::Endpoint* endpoint = nullptr;
  messaging::ContextId context{};
  Rank rank = 0;
  Ref<const messaging::Roster> local;
  /// Null for an intracommunicator.
  Ref<const messaging::Roster> remote;
  /// Null unless it is an intracommunicator whose ranks may be on several hosts.
  Ref<const TeamHosts> hosts = nullptr;
  /// The members on this rank's host, by the hardware that they share. Null until the communicator has
  /// surveyed its hardware, and where the host has few members.
  Ref<const HardwareTree> hardware = nullptr;

  bool is_inter() const { return static_cast<bool>(remote); }
  Rank size() const { return local->size(); }
  bool is_on_one_host() const { return !hosts || hosts->is_one_host(); }
  /// The group that the ranks in a call's arguments refer to.
  const messaging::Roster& peers() const { return remote ? *remote : *local; }
  /// Unlike on_plane, it lets a side's context keep its own plane.
  messaging::ContextId context_of(Plane plane) const {
    return messaging::ContextId{number(context) | number(plane)};
  }

  /// This rank's side of an intercommunicator, as an intracommunicator.
  Team side() const { return {endpoint, context_of(Plane::side_alone), rank, local, nullptr}; }
};

/// Gives each collective of a communicator its tag. All ranks call collectives in one order, so they agree.
class TagSequence {
 public:
  /// For a collective that starts now.
  Tag next() { return static_cast<Tag>(started_++ % tags_of_a_kind); }

  /// For a persistent collective, when it is initialised: ranks may start those in different orders.
  Tag next_persistent() { return static_cast<Tag>(tags_of_a_kind + initialised_++ % (tags_of_a_kind - 1)); }

  /// For the barrier with which ranks disconnect. It matches no other collective, even if one rank has called
  /// more collectives than the others.
  static constexpr Tag last = std::numeric_limits<Tag>::max();

  void reset() { *this = {}; }

  /// Goes on from tags that no early collective has had, however many there were at each rank.
  void skip_far_ahead() {
    started_ = tags_of_a_kind / 2;
    initialised_ = tags_of_a_kind / 2;
  }

 private:
  static constexpr std::uint32_t tags_of_a_kind = 1U << 30;

  std::uint32_t started_ = 0;
  std::uint32_t initialised_ = 0;
};

}  // namespace ductile::collective
