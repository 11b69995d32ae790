#include "control/quiesce/quiesce_round.hpp"

#include <algorithm>
#include <array>

namespace ductile::control {

QuiesceRound::Obstacle QuiesceRound::obstacle_to(Purpose purpose) const {
  struct Rule {
    Obstacle obstacle;
    /// By Purpose.
    std::array<bool, 3> blocks;
    bool is_present;
  };
  const Membership& members = job_.members;
  // clang-format off
  const std::array<Rule, 7> rules{{
      //                           blocks: checkpoint  drill  renewal
      {Obstacle::job_is_stopping,         {true,       false, true}, job_.outcome.stopping()},
      {Obstacle::several_programs,        {true,       true,  true}, members.runs() > 1},
      {Obstacle::connected_to_other_job,  {true,       true,  true}, !job_.connected_jobs.empty()},
      {Obstacle::round_under_way,         {true,       true,  true}, under_way()},
      {Obstacle::rank_not_connected,      {true,       true,  true}, !members.all_connected()},
      {Obstacle::recovery_under_way,      {true,       true,  true}, job_.region.recovering()},
      {Obstacle::rank_has_finalized,      {false,      false, true}, members.count(Phase::finalized) > 0},
  }};
  // clang-format on
  const auto* rule = std::ranges::find_if(
      rules, [&](const Rule& one) { return one.is_present && one.blocks[number(purpose)]; });
  return rule != rules.end() ? rule->obstacle : Obstacle::none;
}

void QuiesceRound::begin(Purpose purpose) {
  state_ = State::draining;
  purpose_ = purpose;
  participants_ = job_.members.size();
  out_.tell_all(Quiesce{++kept_.latest_round, job_.members.connected()});
}

void QuiesceRound::on_reattach(ProcessId asker) {
  if (obstacle_to(Purpose::drill) == Obstacle::none) {
    begin(Purpose::drill);
  }
  under_way() ? kept_.askers.push_back(asker) : out_.tell(asker, ReattachOver{});
}

void QuiesceRound::renew_arena_if_due() {
  // With at least as many departures as there are processes, each pays a constant share of the round.
  constexpr std::uint32_t fewest_stale_rings = 32;
  if (kept_.stale_ring_count >= std::max(fewest_stale_rings, job_.members.size()) &&
      obstacle_to(Purpose::arena_renewal) == Obstacle::none) {
    begin(Purpose::arena_renewal);
  }
}

void QuiesceRound::on_drained(ProcessId process, const Drained& report) {
  if (state_ != State::draining || report.round != kept_.latest_round) {
    return;
  }
  Drained& previous = reports_[process];
  in_flight_ += (report.sent - previous.sent) - (report.received - previous.received);
  previous = report;
  if (reports_.size() < participants_ || in_flight_ != 0) {
    return;
  }
  if (purpose_ == Purpose::checkpoint) {
    state_ = State::held;
    return out_.notify(DrainedForCheckpoint{});
  }
  // A drill switches between the two media.
  const bool is_to_streams = !kept_.askers.empty() && attachments_.of_run(1).medium == Medium::shared_memory;
  attach(is_to_streams ? Medium::byte_stream : Medium::shared_memory);
  kept_.stale_ring_count = 0;
}

void QuiesceRound::attach(Medium medium) {
  state_ = State::attaching;
  out_.tell_all(Attach{kept_.latest_round, attachments_.renew(medium)});
  // All participants may have died while the round was held, and new processes wait for its end.
  if (attached_.size() == participants_) {
    resume();
  }
}

void QuiesceRound::on_attached(ProcessId process, const Attached& report) {
  if (state_ == State::attaching && report.round == kept_.latest_round) {
    stop_waiting_for(process);
  }
}

void QuiesceRound::on_disconnected(ProcessId process) {
  // ReattachOver must not reach a later program that connects under the same id.
  std::erase(kept_.askers, process);
  if (state_ == State::draining) {
    resume();
  } else if (state_ == State::held) {
    attached_.insert(process);
  } else if (state_ == State::attaching) {
    stop_waiting_for(process);
  }
}

bool QuiesceRound::is_intact() const {
  return under_way() && job_.members.all_connected() && job_.members.size() == participants_ &&
         !job_.outcome.stopping() && job_.connected_jobs.empty();
}

void QuiesceRound::release() {
  if (state_ == State::held) {
    // The ranks have dropped their attachment.
    attach(Medium::shared_memory);
  } else if (state_ == State::draining && purpose_ == Purpose::checkpoint) {
    resume();
  }
}

void QuiesceRound::hold_again() {
  state_ = State::held;
  purpose_ = Purpose::checkpoint;
  participants_ = job_.members.size();
  kept_.stale_ring_count = 0;
}

void QuiesceRound::stop_waiting_for(ProcessId process) {
  attached_.insert(process);
  if (attached_.size() == participants_) {
    ++kept_.completed_rounds;
    resume();
  }
}

void QuiesceRound::resume() {
  out_.tell_all(Resume{});
  cancel();
}

void QuiesceRound::cancel() {
  for (const ProcessId asker : kept_.askers) {
    out_.tell(asker, ReattachOver{});
  }
  state_ = State::idle;
  kept_.askers.clear();
  reports_.clear();
  in_flight_ = 0;
  attached_.clear();
}

}  // namespace ductile::control
