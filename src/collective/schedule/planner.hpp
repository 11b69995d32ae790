#pragma once

#include "collective/schedule/blocks.hpp"
#include "collective/schedule/schedule.hpp"

namespace ductile::collective {

/// What an algorithm writes its steps with. It adds them to a schedule, and gives ranks their meaning.
class Planner {
 public:
  /// For messages to the team's peers, which in an intercommunicator are the other side.
  static Planner among_peers(Schedule& schedule, const Team& team) {
    Planner planner(schedule, team.peers(), team.rank, team.rank, team.context_of(Plane::collective));
    planner.hardware_ = team.hardware && team.is_on_one_host() ? team.hardware.get() : nullptr;
    return planner;
  }

  /// For messages within this rank's side of an intercommunicator.
  static Planner within_side(Schedule& schedule, const Team& team) {
    return {schedule, *team.local, team.rank, team.rank, team.context_of(Plane::one_side)};
  }

  /// For messages among some of an intracommunicator's members, of which this rank is number `place`.
  /// Envelopes hold the team's ranks, so Schedule::name_senders_by must follow.
  static Planner among_some(Schedule& schedule, const Team& team, const messaging::Roster& some, Rank place) {
    return {schedule, some, place, team.rank, team.context_of(Plane::collective)};
  }

  /// The same among the members on this rank's host.
  static Planner within_host(Schedule& schedule, const Team& team, const HostGrouping& grouping) {
    Planner planner = among_some(schedule, team, grouping.host_members(), grouping.own_place());
    planner.hardware_ = team.hardware.get();
    return planner;
  }

  /// For an algorithm to which the order of ranks means nothing. It gets a planner in which ranks that share
  /// hardware follow one another, so that its first rounds stay within a cache.
  template <class Algorithm>
  void in_hardware_order(const Team& team, Algorithm algorithm) const {
    if (hardware_ == nullptr || hardware_->reordered() == nullptr) {
      return algorithm(*this);
    }
    algorithm(among_some(schedule_, team, *hardware_->reordered(), hardware_->own_position()));
    schedule_.name_senders_by(*team.local);
  }

  /// Null unless these ranks share a host, and know where each is bound.
  const HardwareTree* hardware() const { return hardware_; }
  bool is_crowded() const { return hardware_ != nullptr && hardware_->is_crowded(); }
  Schedule& schedule() const { return schedule_; }
  Rank rank() const { return rank_; }
  /// The number of ranks that messages can go to.
  Rank size() const { return roster_.size(); }

  /// The rank `distance` places on in a ring of all, for a distance of at most one turn.
  Rank after(Rank distance) const {
    return rank_ < size() - distance ? rank_ + distance : rank_ - (size() - distance);
  }
  Rank before(Rank distance) const { return after(size() - distance); }

  /// Messages between two ranks match in the order in which they are planned. Sends of one buffer that follow
  /// one another write it to shared memory once.
  void send(Rank destination, const Buffer& buffer) const {
    const Address address = roster_[destination];
    const messaging::Envelope envelope{context_, rank_in_team_, schedule_.tag()};
    if (schedule_.try_send_early(address, envelope, buffer)) {
      return;
    }
    Step* const last = schedule_.last_step();
    auto* const previous =
        last != nullptr && last->kind == Step::Kind::send ? static_cast<SendStep*>(last) : nullptr;
    auto& step = schedule_.add<SendStep>();
    if (previous != nullptr && are_same(previous->send.buffer, buffer)) {
      previous->is_repeated = step.repeats_previous = true;
    }
    messaging::Send& send = step.send;
    send.task = &schedule_;
    send.destination = address;
    send.envelope = envelope;
    send.buffer = kept(buffer);
  }

  void receive(Rank source, const Buffer& buffer) const { add_receive(source, buffer); }

  messaging::Receive& add_receive(Rank source, const Buffer& buffer) const {
    auto& step = schedule_.add<ReceiveStep>();
    step.sender = roster_[source];
    step.receive.task = &schedule_;
    step.receive.envelope = {context_, source, schedule_.tag()};
    step.receive.buffer = kept(buffer);
    return step.receive;
  }

  /// Ends a round. The last one needs no end.
  void wait() const { schedule_.add<WaitStep>(); }

  /// Copying a buffer onto itself, as happens in place, plans nothing.
  void copy(const Buffer& from, const Buffer& to) const {
    if (!are_same(from, to)) {
      auto& step = schedule_.add<CopyStep>();
      step.from = kept(from);
      step.to = kept(to);
    }
  }

  Buffer scratch(Bytes size) const { return {schedule_.memory().allocate(size), size}; }

 private:
  Planner(Schedule& schedule, const messaging::Roster& roster, Rank rank, Rank rank_in_team,
          messaging::ContextId context)
      : schedule_(schedule), roster_(roster), context_(context), rank_(rank), rank_in_team_(rank_in_team) {}

  static bool are_same(const Buffer& one, const Buffer& other) {
    return one.data() == other.data() && one.layout() == other.layout() && one.size() == other.size();
  }

  const Buffer& kept(const Buffer& buffer) const {
    if (!buffer.is_contiguous()) [[unlikely]] {
      schedule_.keep(*buffer.layout());
    }
    return buffer;
  }

  Schedule& schedule_;
  const messaging::Roster& roster_;
  messaging::ContextId context_;
  Rank rank_;
  Rank rank_in_team_;
  const HardwareTree* hardware_ = nullptr;
};

}  // namespace ductile::collective
