// The program that the simulated cluster runs.

#include <gtest/gtest.h>

#include "control/cluster/agent.hpp"
#include "control/protocol/set_names.hpp"

namespace ductile::control::simulated {
namespace {

/// Bits of the agreed flag. An agreement ANDs the votes, so one process that clears a bit decides for all.
constexpr std::int32_t not_finished = 1;
constexpr std::int32_t not_resting = 2;
constexpr std::int32_t not_outdated = 4;

/// One name is seldom replaced, and so outlives the loans and the hosts of those who wrote it.
const char* name_for(std::uint64_t number) {
  return number % 5 == 1 ? "rare" : "usual";
}

}  // namespace

void Process::wake() {
  if (self_.stage == Stage::resting) {
    begin_step();
    poke();
  }
}

void Process::go_to(Stage stage) {
  self_.stage = stage;
  self_.is_ready = stage != Stage::resting;
}

void Process::enter(Epoch epoch, const World& world) {
  EXPECT_TRUE(world.members.contains(self_.who.process));
  self_.epoch = epoch;
  self_.party = {std::uint64_t{number(epoch)} + 1, 0, world.members};
  self_.awaited.reset();
  self_.shelf.reset();
  go_to(Stage::entering);
}

void Process::begin_step() {
  self_.reading = {name_for(timeline_.below(3)), 0, self_.party.processes.size()};
  go_to(program_.is_lazy || timeline_.one_in(2) ? Stage::borrowing : Stage::reading);
}

void Process::work() {
  switch (self_.stage) {
    case Stage::entering:
      return say(EnterRegion{self_.epoch});
    case Stage::joining:
      return ask(JoinRound{std::string(job_set_name)});
    case Stage::reading:
      return ask(self_.reading);
    case Stage::borrowing:
      return self_.shelf ? go_to(Stage::committing) : ask(Borrow{4 * kibibyte});
    case Stage::committing:
      return commit();
    case Stage::agreeing:
      return vote();
    case Stage::leaving:
      return say(LeaveRegion{self_.epoch});
    case Stage::finalizing:
      return ask(Finalize{});
    default:
      say(InUse{false});
      end(Exited{self_.who, 0});
  }
}

void Process::commit() {
  const SegmentFile shelf = *self_.shelf;
  const Piece piece{*self_.party.processes.index_of(self_.who.process), 1, shelf.segment, shelf.lease,
                    self_.position++};
  agent_.write(piece);
  Commit request{{{name_for(self_.party.context + self_.party.sequence / 2), {piece}}}};
  if (timeline_.has_mishap(2)) {
    request.returned.push_back(shelf.segment);
    self_.shelf.reset();
  }
  ask(std::move(request), self_.party);
  ++self_.party.sequence;
}

void Process::vote() {
  const std::int32_t wishes = (program_.aim == Program::Aim::finish ? not_finished : 0) |
                              (program_.aim == Program::Aim::rest ? not_resting : 0) |
                              (self_.outdated >= self_.party.context ? not_outdated : 0);
  ask(Agree{.flag = ~wishes}, self_.party);
  ++self_.party.sequence;
}

void Process::take(const Reply& reply) {
  if (const auto* admitted = std::get_if<Admitted>(&reply)) {
    self_.party = {admitted->round, 0, admitted->set.members};
    agent_.note_communicator(self_.party);
    program_.is_lazy ? go_to(Stage::resting) : begin_step();
  } else if (self_.stage == Stage::joining) {
    go_to(Stage::finalizing);
  } else if (self_.stage == Stage::reading) {
    take_location(reply);
  } else if (self_.stage == Stage::borrowing) {
    self_.shelf = std::get<SegmentFile>(reply);
    self_.position = 0;
    go_to(Stage::committing);
  } else if (self_.stage == Stage::committing) {
    const auto* refusal = std::get_if<Refusal>(&reply);
    EXPECT_TRUE(refusal == nullptr || refusal->error_class == ErrorClass::proc_failed) << refusal->reason;
    go_to(Stage::agreeing);
  } else if (self_.stage == Stage::agreeing) {
    take_agreement(std::get<Agreed>(reply));
  } else {
    go_to(Stage::exiting);
  }
}

void Process::take_location(const Reply& reply) {
  const auto* location = std::get_if<Location>(&reply);
  if (location == nullptr) {
    // A smaller communicator may have committed the name, so the next read asks for less.
    const bool is_lost = std::get<Refusal>(reply).error_class == ErrorClass::store_lost;
    self_.reading.size /= 2;
    return go_to(is_lost ? Stage::borrowing : Stage::reading);
  }
  bool is_whole = true;
  for (std::size_t index = 0; index < location->pieces.size(); ++index) {
    is_whole = is_whole && agent_.try_to_read(location->pieces[index], location->sources[index]);
  }
  go_to(is_whole ? Stage::borrowing : Stage::reading);
}

void Process::take_agreement(const Agreed& agreed) {
  const bool should_rest = (agreed.flag & not_resting) == 0;
  const bool has_changed = (agreed.flag & not_outdated) == 0 || !agreed.failed.empty() ||
                           (should_rest && self_.outdated >= self_.party.context);
  if ((agreed.flag & not_finished) == 0) {
    go_to(program_.uses_region ? Stage::leaving : Stage::finalizing);
  } else if (has_changed && !program_.uses_region) {
    go_to(Stage::joining);
  } else {
    should_rest ? go_to(Stage::resting) : begin_step();
  }
}

}  // namespace ductile::control::simulated
