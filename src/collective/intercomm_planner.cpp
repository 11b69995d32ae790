#include "collective/intercomm_planner.hpp"

#include <algorithm>

#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

void end_round_after_batch(const Planner& plan, Rank index) {
  if ((index + 1) % peers_per_round == 0) {
    plan.wait();
  }
}

}  // namespace

void IntercommPlanner::swap_between_leaders(const Buffer& outgoing, const Buffer& incoming) const {
  across_.wait();
  if (is_leader()) {
    across_.send(leader, outgoing);
    across_.receive(leader, incoming);
    across_.wait();
  }
}

void IntercommPlanner::spread(const Buffer& buffer) const {
  choose_broadcast(side_.size(), buffer.size(), Reach::several_hosts)(side_, buffer, leader);
}

void IntercommPlanner::send_to_each(BlockOf outgoing) const {
  for (Rank other = 0; other < across_.size(); ++other) {
    across_.send(other, outgoing(other));
    end_round_after_batch(across_, other);
  }
}

void IntercommPlanner::receive_from_each(BlockOf incoming) const {
  for (Rank other = 0; other < across_.size(); ++other) {
    across_.receive(other, incoming(other));
    end_round_after_batch(across_, other);
  }
}

void IntercommPlanner::exchange_with_each(BlockOf outgoing, BlockOf incoming) const {
  // Two ranks exchange at the turn whose number is the sum of their ranks.
  const Rank turns = std::max(side_.size(), across_.size());
  for (Rank turn = 0; turn < turns; ++turn) {
    const Rank partner = (turn - side_.rank() + turns) % turns;
    if (partner < across_.size() && outgoing(partner).size() != 0) {
      across_.send(partner, outgoing(partner));
    }
    if (partner < across_.size() && incoming(partner).size() != 0) {
      across_.receive(partner, incoming(partner));
    }
    end_round_after_batch(across_, turn);
  }
}

}  // namespace ductile::collective
