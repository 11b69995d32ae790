#pragma once

#include "base/function_ref.hpp"
#include "collective/schedule/planner.hpp"

namespace ductile::collective {

/// Plans the steps that the collectives of an intercommunicator are put together from. Rank 0 leads each
/// side.
class IntercommPlanner {
 public:
  static constexpr Rank leader = 0;

  IntercommPlanner(Schedule& schedule, const Team& team)
      : across_(Planner::among_peers(schedule, team)), side_(Planner::within_side(schedule, team)) {}

  const Planner& across() const { return across_; }
  const Planner& side() const { return side_; }
  bool is_leader() const { return side_.rank() == leader; }

  /// Ends the round, has the leaders swap buffers, and ends that round too.
  void swap_between_leaders(const Buffer& outgoing, const Buffer& incoming) const;
  /// Passes the leader's buffer to the rest of its side.
  void spread(const Buffer& buffer) const;

  using BlockOf = FunctionRef<Buffer(Rank)>;

  void send_to_each(BlockOf outgoing) const;
  void receive_from_each(BlockOf incoming) const;
  /// Every rank exchanges blocks with every rank of the other side.
  void exchange_with_each(BlockOf outgoing, BlockOf incoming) const;

 private:
  Planner across_;
  Planner side_;
};

}  // namespace ductile::collective
