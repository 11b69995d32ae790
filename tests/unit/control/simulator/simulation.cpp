#include "control/simulator/simulation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "base/wire.hpp"
#include "control/simulator/encoded.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {

Simulation::Simulation(unsigned seed, Marks& marks, bool is_traced)
    : random_(std::mt19937(seed)()),
      marks_(marks),
      is_traced_(is_traced),
      uses_wire_(seed % 8 == 0),
      faulty_steps_(50 + below(400)) {}

void Simulation::run(Scenario& scenario) {
  scenario_ = &scenario;
  controller_ = Controller(scenario.plan());
  for (const Action& action : controller_.start()) {
    perform(action);
  }
  const unsigned steps_per_fault = 10 + below(50);
  for (; !status_ && steps_ < max_steps; ++steps_) {
    if (has_faults() && one_in(steps_per_fault)) {
      scenario.disturb();
    } else if (Actor* actor = has_faults() && one_in(100) ? any_actor() : nullptr) {
      if (actor->is_greeted()) {
        actor->ask_to_reattach();
      }
    } else if (!(one_in(40) && ring_an_alarm(false))) {
      ASSERT_TRUE(move_an_actor() || ring_an_alarm(true)) << "the job hangs";
    }
  }
  ASSERT_TRUE(status_) << "the job makes no progress";
  scenario.check_end(*status_);
  if (*status_ == 0) {
    reach("success");
    check_nothing_is_left();
  }
}

Actor* Simulation::any_actor() {
  Actor* actor = active_.empty() ? nullptr : active_[below(active_.size())];
  return actor != nullptr && actor->is_alive() && !actor->is_discarded() ? actor : nullptr;
}

bool Simulation::move_an_actor() {
  Actor* chosen = nullptr;
  const std::size_t first = active_.empty() ? 0 : below(active_.size());
  for (std::size_t tried = 0; tried < active_.size(); ++tried) {
    if (Actor* actor = active_[(first + tried) % active_.size()]; actor->can_move()) {
      chosen = actor;
      if (one_in(actor->sloth())) {
        break;
      }
    }
  }
  if (chosen == nullptr) {
    return false;
  }
  chosen->move();
  if (chosen->is_spent()) {
    std::erase(active_, chosen);
  }
  return true;
}

bool Simulation::ring_an_alarm(bool is_idle) {
  if (alarms_.empty()) {
    return false;
  }
  const auto position = alarms_.begin() + below(alarms_.size());
  const Alarm alarm = *position;
  if (alarm.nanoseconds >= patience && !is_idle) {
    return false;
  }
  alarms_.erase(position);
  deliver(alarm);
  return true;
}

void Simulation::deliver(const Event& event) {
  if (uses_wire_ && one_in(12)) {
    is_snapshot_due_ = true;
  }
  if (controller_.could_begin_checkpoint() && std::exchange(is_snapshot_due_, false)) {
    restored_ = Controller(through_wire((restored_ ? *restored_ : controller_).snapshot()));
    reach("snapshot");
  }
  const Actions actions = controller_.handle(event);
  if (is_traced_) {
    fmt::print("{} -> {}\n", describe(event), transcript(actions, true));
  }
  if (restored_) {
    compare_with_restored(event, actions);
  }
  scenario_->observe(event, actions);
  for (const Action& action : actions) {
    perform(action);
  }
}

void Simulation::compare_with_restored(const Event& event, const Actions& actions) {
  const Actions others = restored_->handle(wire::decode<Event>(wire::encode(event)));
  EXPECT_TRUE(wire::encode(others) == wire::encode(actions))
      << "a restored controller orders " << transcript(others, true) << ", and the original "
      << transcript(actions, true);
}

void Simulation::resize(std::uint32_t size, bool is_forced) {
  latest_client_ = successor(latest_client_);
  resizes_[latest_client_] = size;
  deliver(ResizeAsked{latest_client_, size, is_forced});
}

void Simulation::withdraw_resize() {
  if (!resizes_.empty()) {
    const ClientId client = std::next(resizes_.begin(), below(resizes_.size()))->first;
    deliver(ResizeWithdrawn{client});
    EXPECT_FALSE(resizes_.contains(client)) << "a withdrawal gets no answer";
    reach("resize withdrawn");
  }
}

void Simulation::perform(const Action& action) {
  EXPECT_FALSE(status_) << "an action follows the last";
  if (const auto* tell = std::get_if<Tell>(&action)) {
    const auto* welcome = std::get_if<Welcome>(&tell->message);
    EXPECT_FALSE(welcome != nullptr && retired_.contains(welcome->attachment.generation));
    actor(tell->process).tell(tell->message);
  } else if (const auto* order = std::get_if<TellAll>(&action)) {
    tell_all(*order);
  } else if (const auto* start = std::get_if<Start>(&action)) {
    actors_.push_back(scenario_->start({*this, start->who, one_in(4) ? 12U : 1U}));
    active_.push_back(latest_[start->who.process] = actors_.back().get());
  } else if (const auto* discard = std::get_if<Discard>(&action)) {
    actor(discard->who.process).discard();
  } else if (const auto* alarm = std::get_if<Alarm>(&action)) {
    alarms_.push_back(*alarm);
  } else if (const auto* retire = std::get_if<Retire>(&action)) {
    retired_.insert(retire->generation);
  } else if (const auto* over = std::get_if<ResizeOver>(&action)) {
    EXPECT_EQ(resizes_.erase(over->client), 1) << "a resize gets a second answer";
    reach(over->obstacle.empty() ? "resize taken" : "resize refused");
  } else if (const auto* finish = std::get_if<Finish>(&action)) {
    status_ = finish->status;
  }
}

void Simulation::tell_all(const TellAll& order) {
  // Actors ignore these messages, and reading one would cost each actor as many steps as a resize request.
  if (std::holds_alternative<Resized>(order.message) || std::holds_alternative<Placed>(order.message)) {
    return;
  }
  for (Actor* actor : active_) {
    if (!order.audience || order.audience->contains(actor->id())) {
      actor->tell(order.message);
    }
  }
}

void Simulation::check_nothing_is_left() {
  for (const Actor* actor : active_) {
    EXPECT_TRUE(!actor->is_alive() || actor->is_discarded()) << "the job ends under a process";
  }
  const ControllerSnapshot left = controller_.snapshot();
  EXPECT_TRUE(left.dictionaries.lookups.empty());
  EXPECT_TRUE(left.collectives.gatherings.empty());
  EXPECT_TRUE(left.group_barriers.empty());
  EXPECT_TRUE(left.spawns.empty());
  // The job ends before the loans of its last process do.
  const auto& loans = left.store.segments.loans;
  EXPECT_TRUE(loans.empty() || loans.begin()->first == loans.rbegin()->first) << "a loan is left";
}

std::vector<std::pair<Asker, const Reply*>> answers_in(const Actions& actions) {
  std::vector<std::pair<Asker, const Reply*>> answers;
  for (const Action& action : actions) {
    const auto* tell = std::get_if<Tell>(&action);
    if (const auto* answer = tell != nullptr ? std::get_if<Answer>(&tell->message) : nullptr) {
      answers.emplace_back(Asker{tell->process, answer->ticket}, &answer->reply);
    }
  }
  return answers;
}

void explore(const std::function<std::unique_ptr<Scenario>(Simulation&)>& make, unsigned seeds,
             const std::vector<std::string_view>& marks) {
  Marks reached;
  const auto run = [&](unsigned seed, bool is_traced) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed, reached, is_traced);
    EXPECT_NO_THROW(simulation.run(*make(simulation)));
  };
  const char* wanted = std::getenv("DUCTILE_SEEDS");
  seeds = wanted != nullptr ? std::stoul(wanted) : seeds;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    run(seed, false);
    if (testing::Test::HasFailure()) {
      return run(seed, true);
    }
  }
  EXPECT_GT(reached["success"], seeds / 3);
  EXPECT_GE(reached["snapshot"], 3);
  for (const std::string_view mark : marks) {
    EXPECT_GE(reached[mark], 3) << "too few runs reach '" << mark << "'";
  }
}

}  // namespace ductile::control
