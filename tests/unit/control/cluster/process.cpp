#include "control/cluster/process.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "base/overloaded.hpp"
#include "control/cluster/agent.hpp"

namespace ductile::control::simulated {
namespace {

/// The ticket of SaveJob. Other questions count their tickets from 1.
constexpr Ticket checkpoint_ticket{0};

}  // namespace

Process::Process(Agent& agent, Incarnation who)
    : agent_(agent), timeline_(agent.timeline()), program_(agent.program()), self_{who} {
  poke();
}

Process::Process(Agent& agent, Image image) : Process(agent, image.who) {
  self_ = std::move(image);
  awaits_others_ = true;
}

bool Process::is_at_rest() const {
  return self_.stage == Stage::resting && !self_.round && !self_.is_detached && !self_.awaits_checkpoint &&
         !parked_for_ && !awaits_others_;
}

void Process::tell(const ToRank& message) {
  if (has_connected_) {
    inbox_.push_back(message);
    poke();
  }
}

void Process::kill() {
  end(Killed{self_.who, SIGKILL});
}

void Process::discard() {
  // It may have died just before.
  timeline_.has_mishap(2) ? kill() : hang_up();
}

void Process::hang_up() {
  is_alive_ = false;
  if (has_connected_) {
    agent_.emit(Disconnected{self_.who});
  }
  agent_.bury(*this);
}

void Process::end(Event end) {
  hang_up();
  // The controller may hear of the disconnection well before it hears of the exit.
  timeline_.after(timeline_.is_erratic() ? timeline_.delay() * 4 : 0, [this, end = std::move(end)] {
    agent_.emit(end);
    agent_.flush_if_due();
  });
}

bool Process::can_move() const {
  if (parked_for_) {
    return agent_.board() != parked_for_ || (agent_.is_writing() && !has_written_);
  }
  return !has_connected_ || !inbox_.empty() || (self_.is_ready && !awaits_others_);
}

void Process::poke() {
  if (is_poked_ || !can_move()) {
    return;
  }
  is_poked_ = true;
  timeline_.after(timeline_.delay(), [this] {
    is_poked_ = false;
    if (is_alive_ && agent_.is_up() && can_move()) {
      move();
      agent_.flush_if_due();
      poke();
    }
  });
}

void Process::move() {
  if (!std::exchange(has_connected_, true)) {
    self_.is_ready = self_.is_ready && awaits_others_;
    agent_.connect(self_.who);
  } else if (parked_for_) {
    follow_checkpoint();
  } else if (!inbox_.empty() && !(self_.is_ready && !awaits_others_ && timeline_.has_mishap(3))) {
    const ToRank message = std::move(inbox_.front());
    inbox_.pop_front();
    receive(message);
  } else if (!self_.awaits_checkpoint && self_.stage == Stage::borrowing && timeline_.has_mishap(100)) {
    self_.awaits_checkpoint = true;
    say(Ask{checkpoint_ticket, self_.epoch, SaveJob{}});
  } else {
    self_.is_ready = false;
    work();
  }
}

void Process::follow_checkpoint() {
  if (agent_.board() != parked_for_) {
    return parked_for_.reset();
  }
  has_written_ = true;
  if (timeline_.has_mishap(60)) {
    return say(Suspension{*parked_for_, Suspension::Stage::failed, "the disk is full"});
  }
  agent_.save(*parked_for_, self_);
  say(Suspension{*parked_for_, Suspension::Stage::written});
}

void Process::receive(const ToRank& message) {
  EXPECT_EQ(std::exchange(awaits_others_, false), std::holds_alternative<Restored>(message));
  const Overloaded hear{
      [&](const Welcome& welcome) {
        self_.epoch = welcome.epoch;
        receive(welcome.placed);
        program_.uses_region ? enter(welcome.epoch, welcome.world) : go_to(Stage::joining);
      },
      [&](const Placed& placed) { self_.placed = program_.is_lazy ? Placed{} : placed; },
      [&](const RollBack& order) {
        self_.round.reset();
        self_.is_detached = self_.awaits_checkpoint = false;
        enter(order.epoch, order.world);
      },
      [&](const RegionOpened& opened) {
        EXPECT_TRUE(self_.stage == Stage::entering && opened.epoch == self_.epoch);
        agent_.note_communicator(self_.party);
        program_.is_lazy ? go_to(Stage::resting) : begin_step();
      },
      [&](const RegionClosed&) { go_to(Stage::finalizing); },
      [&](const NoteArrived& news) {
        EXPECT_TRUE(news.note.generation == generation_) << "a note reaches another attachment than its own";
        agent_.note_arrival();
      },
      [&](const AskStall& question) { say(Stall{question.epoch}); },
      [&](const Outdated& news) {
        self_.outdated = news.round;
        if (self_.stage == Stage::resting) {
          go_to(Stage::joining);
        }
      },
      [&](const Answer& answer) {
        if (answer.ticket == checkpoint_ticket) {
          ASSERT_TRUE(std::exchange(self_.awaits_checkpoint, false)) << "an answer to no question";
          return;
        }
        ASSERT_TRUE(std::exchange(self_.awaited, std::nullopt) == answer.ticket)
            << "an answer to no question";
        take(answer.reply);
      },
      [&](const auto&) { follow_round(message); },
  };
  std::visit(hear, message);
  if (const Attachment* attachment = attachment_in(message)) {
    attach(*attachment);
  }
}

/// Now and then its transport writes to that of another process.
void Process::attach(const Attachment& attachment) {
  generation_ = attachment.generation;
  if (self_.placed.hosts.size() > 0 && timeline_.has_mishap(3)) {
    const ProcessId peer{timeline_.below(self_.placed.hosts.size())};
    say(SendNote{self_.placed.hosts.host_of(peer), {generation_, {self_.who.process}, {peer}}});
  }
}

void Process::follow_round(const ToRank& message) {
  if (const auto* quiesce = std::get_if<Quiesce>(&message)) {
    EXPECT_FALSE(std::exchange(self_.round, quiesce->round));
    say(Drained{quiesce->round});
  } else if (const auto* suspend = std::get_if<Suspend>(&message)) {
    EXPECT_TRUE(self_.round) << "a process is suspended that has not been drained";
    self_.is_detached = true;
    parked_for_ = suspend->attempt;
    has_written_ = false;
    say(Suspension{suspend->attempt, Suspension::Stage::parked});
  } else if (const auto* order = std::get_if<Attach>(&message)) {
    EXPECT_TRUE(self_.round == order->round);
    self_.is_detached = false;
    say(Attached{order->round});
  } else if (std::holds_alternative<Resume>(message)) {
    EXPECT_TRUE(std::exchange(self_.round, std::nullopt) && !self_.is_detached);
  }
}

void Process::say(FromRank message) {
  agent_.emit(Said{self_.who, std::move(message)});
}

void Process::ask(Question question, std::optional<Party> party) {
  self_.awaited = self_.ticket = successor(self_.ticket);
  say(Ask{self_.ticket, self_.epoch, std::move(question), std::move(party)});
}

}  // namespace ductile::control::simulated
