// A short all-to-all in which two hosts exchange one message. Of a host's ranks, one is the *courier* for
// each host. It collects what its neighbours have for that host, swaps that with the courier there, and deals
// out what it gets.

#include <vector>

#include "collective/across_hosts.hpp"
#include "collective/algorithms/algorithms.hpp"
#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

class CourierExchange {
 public:
  CourierExchange(const Planner& plan, const Team& team, const HostGrouping& grouping, Bytes block_size)
      : plan_(plan), hosts_(grouping.hosts()), own_host_(grouping.own_host()), block_size_(block_size) {
    for (Rank rank = 0; rank < team.size(); ++rank) {
      hosts_[grouping.host_of((*team.local)[rank])].push_back(rank);
    }
    for (Rank host = grouping.own_place(); host < grouping.hosts(); host += neighbours()) {
      served_.push_back(host);
      served_ranks_ += std::ssize(hosts_[host]);
    }
  }

  void plan(const RankBlocks& outgoing, const RankBlocks& incoming) const {
    const Buffer own = room_for(plan_.size());
    const Buffer by_neighbour = room_for(neighbours() * served_ranks_);
    for_each_rank(own, [&](Rank rank, const Buffer& block) { plan_.copy(outgoing[rank], block); });
    swap_within_host(own, by_neighbour, true);
    swap_between_hosts(by_neighbour);
    swap_within_host(own, by_neighbour, false);
    for_each_rank(own, [&](Rank rank, const Buffer& block) { plan_.copy(block, incoming[rank]); });
  }

 private:
  Rank neighbours() const { return static_cast<Rank>(hosts_[own_host_].size()); }
  Buffer room_for(Count blocks) const { return plan_.scratch(blocks * block_size_); }
  Buffer blocks_of(const Buffer& buffer, Count first, Count count) const {
    return bytes_of(buffer, first * block_size_, count * block_size_);
  }

  /// `own` has a block for each rank, in the order of their hosts' couriers here.
  template <class Visit>
  void for_each_rank(const Buffer& own, Visit visit) const {
    Count next = 0;
    for (Rank courier = 0; courier < neighbours(); ++courier) {
      for (Rank host = courier; host < std::ssize(hosts_); host += neighbours()) {
        for (const Rank rank : hosts_[host]) {
          visit(rank, blocks_of(own, next++, 1));
        }
      }
    }
  }

  /// `by_neighbour` has, for each rank of this host, a block for each rank that this courier serves.
  void swap_within_host(const Buffer& own, const Buffer& by_neighbour, bool is_to_couriers) const {
    Count first = 0;
    for (Rank place = 0; place < neighbours(); ++place) {
      Count count = 0;
      for (Rank host = place; host < std::ssize(hosts_); host += neighbours()) {
        count += std::ssize(hosts_[host]);
      }
      const Buffer for_courier = blocks_of(own, std::exchange(first, first + count), count);
      const Buffer as_courier = blocks_of(by_neighbour, place * served_ranks_, served_ranks_);
      swap(hosts_[own_host_][place], is_to_couriers ? for_courier : as_courier,
           is_to_couriers ? as_courier : for_courier);
    }
    plan_.wait();
  }

  /// A message has the blocks of one sender after another.
  void swap_between_hosts(const Buffer& by_neighbour) const {
    const Buffer leaving = room_for(neighbours() * served_ranks_);
    const Buffer arriving = room_for(neighbours() * served_ranks_);
    Count first = 0;
    for (const Rank host : served_) {
      const Count size = std::ssize(hosts_[host]);
      for (Rank place = 0; place < neighbours(); ++place) {
        plan_.copy(blocks_of(by_neighbour, place * served_ranks_ + first, size),
                   blocks_of(leaving, first * neighbours() + place * size, size));
      }
      swap(hosts_[host][own_host_ % size], blocks_of(leaving, first * neighbours(), size * neighbours()),
           blocks_of(arriving, first * neighbours(), size * neighbours()));
      first += size;
    }
    plan_.wait();
    for (Count sender = 0; sender < served_ranks_; ++sender) {
      for (Rank place = 0; place < neighbours(); ++place) {
        plan_.copy(blocks_of(arriving, sender * neighbours() + place, 1),
                   blocks_of(by_neighbour, place * served_ranks_ + sender, 1));
      }
    }
  }

  void swap(Rank partner, const Buffer& leaving, const Buffer& arriving) const {
    if (partner == plan_.rank()) {
      return plan_.copy(leaving, arriving);
    }
    if (leaving.size() != 0) {
      plan_.send(partner, leaving);
    }
    if (arriving.size() != 0) {
      plan_.receive(partner, arriving);
    }
  }

  const Planner& plan_;
  /// The ranks of each host.
  std::vector<std::vector<Rank>> hosts_;
  Rank own_host_;
  Bytes block_size_;
  /// The hosts for which this rank is the courier, and how many ranks they have.
  std::vector<Rank> served_;
  Count served_ranks_ = 0;
};

}  // namespace

bool try_alltoall_across_hosts(Schedule& schedule, const Team& team, const RankBlocks& outgoing,
                               const RankBlocks& incoming) {
  const HostGrouping* grouping = outgoing.is_regular() ? team.hosts->grouping() : nullptr;
  if (grouping == nullptr || !is_for_couriers(team.size(), grouping->hosts(), outgoing[0].size())) {
    return false;
  }
  const Planner plan = Planner::among_peers(schedule, team);
  CourierExchange(plan, team, *grouping, outgoing[0].size()).plan(outgoing, incoming);
  return true;
}

}  // namespace ductile::collective
