#include "control/simulator/actor.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <utility>

#include "control/protocol/link_packets.hpp"
#include "control/simulator/simulation.hpp"

namespace ductile::control {

Actor::Actor(const Birth& birth) : simulation_(birth.simulation), who_(birth.who), sloth_(birth.sloth) {
  outbox_.emplace_back(Started{who_});
  later([this] { boot(); });
}

void Actor::kill(int signal) {
  die(Killed{who_, signal});
}

void Actor::fail_to_start() {
  outbox_.clear();
  die(NotStarted{who_, {exit_status::no_such_program, "there is no such program"}});
}

void Actor::ask_to_reattach() {
  ++unanswered_reattachments_;
  say(Reattach{});
}

bool Actor::can_work() const {
  return step_ && !round_ && (!condition_ || condition_());
}

bool Actor::can_move() const {
  return !outbox_.empty() ||
         (is_alive_ && (is_discarded_ || !inbox_.empty() || frames_.contains(generation_) || can_work()));
}

void Actor::move() {
  const unsigned choice = simulation_.below(4);
  if (!outbox_.empty() && (choice == 0 || !is_alive_)) {
    const Event event = std::move(outbox_.front());
    outbox_.pop_front();
    simulation_.deliver(event);
  } else if (choice == 1 && !inbox_.empty()) {
    const ToRank message = std::move(inbox_.front());
    inbox_.pop_front();
    receive(message);
  } else if (choice == 2 && can_work()) {
    std::exchange(step_, nullptr)();
  } else if (choice == 3 && is_discarded_) {
    kill(SIGKILL);
  } else if (choice == 3 && frames_.contains(generation_)) {
    take_frame();
  } else {
    move();
  }
}

void Actor::tell(const ToRank& message) {
  is_welcomed_ = is_welcomed_ || std::holds_alternative<Welcome>(message);
  if (is_welcomed_ && is_alive_ && !is_discarded_) {
    inbox_.push_back(simulation_.uses_wire() ? unpack_to_rank(pack(message)) : message);
  }
}

void Actor::connect() {
  has_connected_ = true;
  outbox_.emplace_back(Connected{who_});
}

void Actor::say(FromRank message) {
  outbox_.emplace_back(
      Said{who_, simulation_.uses_wire() ? unpack_from_rank(pack(message)) : std::move(message)});
}

Ticket Actor::ask(Ask ask, Continuation next) {
  ask.ticket = latest_ticket_ = successor(latest_ticket_);
  ask.epoch = epoch_;
  inquiries_[ask.ticket] = std::move(next);
  say(std::move(ask));
  return latest_ticket_;
}

void Actor::later(Step step, std::function<bool()> condition) {
  step_ = std::move(step);
  condition_ = std::move(condition);
}

void Actor::send_frame(Actor& receiver) {
  ++sent_;
  receiver.frames_.insert(generation_);
}

void Actor::leave() {
  const auto close = [this] {
    say(InUse{false});
    later([this] { exit(0); });
  };
  later(close, [this] { return unanswered_reattachments_ == 0; });
}

void Actor::finalize() {
  ask({.question = Finalize{}}, [this](const Reply& reply) {
    EXPECT_TRUE(std::holds_alternative<Finalized>(reply));
    leave();
  });
}

void Actor::exit(int code) {
  die(Exited{who_, code});
}

void Actor::receive(const ToRank& message) {
  if (const auto* answer = std::get_if<Answer>(&message)) {
    const auto inquiry = inquiries_.extract(answer->ticket);
    ASSERT_TRUE(inquiry) << "an answer to no question";
    inquiry.mapped()(answer->reply);
  } else if (const auto* welcome = std::get_if<Welcome>(&message)) {
    is_greeted_ = true;
    epoch_ = welcome->epoch;
    attach(welcome->attachment);
    begin(*welcome);
  } else {
    if (const auto* order = std::get_if<RollBack>(&message)) {
      epoch_ = order->epoch;
      attach(order->attachment);
      round_.reset();
      inquiries_.clear();
      later(nullptr);
    }
    follow_round(message);
    hear(message);
  }
}

void Actor::follow_round(const ToRank& message) {
  if (const auto* quiesce = std::get_if<Quiesce>(&message)) {
    EXPECT_FALSE(round_);
    round_ = quiesce->round;
    is_draining_ = true;
    say(Drained{*round_, sent_, received_});
  } else if (const auto* order = std::get_if<Attach>(&message)) {
    EXPECT_EQ(round_, order->round);
    EXPECT_FALSE(frames_.contains(generation_)) << "a frame is lost";
    attach(order->attachment);
    say(Attached{order->round});
    simulation_.reach("reattached");
  } else if (std::holds_alternative<Resume>(message)) {
    EXPECT_TRUE(round_);
    round_.reset();
    is_draining_ = false;
  } else if (std::holds_alternative<ReattachOver>(message)) {
    EXPECT_GE(--unanswered_reattachments_, 0);
  }
}

void Actor::take_frame() {
  frames_.erase(frames_.find(generation_));
  ++received_;
  if (is_draining_) {
    say(Drained{*round_, sent_, received_});
  }
}

void Actor::attach(Attachment attachment) {
  generation_ = attachment.generation;
  sent_ = received_ = 0;
  is_draining_ = false;
}

void Actor::die(Event end) {
  if (has_connected_) {
    outbox_.emplace_back(Disconnected{who_});
  }
  outbox_.push_back(std::move(end));
  is_alive_ = false;
}

}  // namespace ductile::control
