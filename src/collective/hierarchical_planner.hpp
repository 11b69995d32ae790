#pragma once

#include "collective/schedule/host_grouping.hpp"
#include "collective/schedule/planner.hpp"

namespace ductile::collective {

/// Plans a collective in two tiers: within each host, and among the hosts' leaders. Any algorithm serves in
/// either, since each has a planner that counts its own ranks from 0.
class HierarchicalPlanner : Pinned {
 public:
  /// A leader's rank among the members of its host.
  static constexpr Rank leader = 0;

  /// Where a rank of the team is.
  struct RankLocation {
    Rank host;
    /// Nothing unless it is on this rank's host.
    std::optional<Rank> place;
  };

  HierarchicalPlanner(Schedule& schedule, const Team& team, const HostGrouping& grouping)
      : team_(team),
        grouping_(grouping),
        host_(Planner::within_host(schedule, team, grouping)),
        leaders_(Planner::among_some(schedule, team, grouping.leaders(), grouping.own_host())) {}

  ~HierarchicalPlanner() { host_.schedule().name_senders_by(*team_.local); }

  const Team& team() const { return team_; }
  const HostGrouping& grouping() const { return grouping_; }
  bool is_leader() const { return host_.rank() == leader; }
  RankLocation location_of(Rank rank) const {
    const Address member = (*team_.local)[rank];
    return {grouping_.host_of(member), grouping_.host_members().rank_of(member)};
  }

  const Planner& host() const { return host_; }
  /// Only a leader may plan with it.
  const Planner& leaders() const { return leaders_; }

  /// Ends the round, and passes the leader's buffer to the rest of its host.
  void spread(const Buffer& buffer) const;

  /// Brings each host's blocks of that size to its leader, which gets back room for the whole team's, in the
  /// order of their positions. It ends the round.
  RankBlocks collect(const Buffer& mine) const;
  /// These fill the rest of that room, at every leader or at one, and end the round.
  void share_among_leaders(const RankBlocks& collected) const;
  void gather_at_leader(const RankBlocks& collected, Rank host) const;

 private:
  const Team& team_;
  const HostGrouping& grouping_;
  Planner host_;
  Planner leaders_;
};

}  // namespace ductile::collective
