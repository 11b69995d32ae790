// A solver in a Reinit region, which keeps its data in the store.

#include <gtest/gtest.h>

#include <csignal>

#include "control/simulator/store_model.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

class ResilientRank : public StoreUser {
 public:
  ResilientRank(const Birth& birth, StoreModel& store, std::map<Epoch, ProcessSet>& worlds)
      : StoreUser(birth, store), worlds_(worlds) {}

 private:
  enum class Stage { entering, working, leaving };

  void boot() override {
    if (who().started_in == Epoch{} || !simulation().has_faults() || !simulation().one_in(30)) {
      return connect();
    }
    exit(0);
  }

  void begin(const Welcome& welcome) override {
    if (welcome.epoch != Epoch{} && simulation().has_faults() && simulation().one_in(30)) {
      simulation().reach("a late rank does not enter");
      return leave();
    }
    enter(welcome.world);
  }

  void hear(const ToRank& message) override {
    if (const auto* order = std::get_if<RollBack>(&message)) {
      EXPECT_TRUE(was_let_in_) << "a replacement sees a failure";
      simulation().reach(stage_ == Stage::entering  ? "rolled back at the entry"
                         : stage_ == Stage::leaving ? "rolled back at the exit"
                                                    : "rolled back at work");
      drop_puts();
      enter(order->world);
    } else if (const auto* opened = std::get_if<RegionOpened>(&message)) {
      EXPECT_TRUE(stage_ == Stage::entering && opened->epoch == epoch());
      EXPECT_EQ(describe(worlds_.try_emplace(epoch(), world_).first->second), describe(world_));
      stage_ = Stage::working;
      was_let_in_ = true;
      get([this] { iterate(1); });
    } else if (std::holds_alternative<RegionClosed>(message)) {
      EXPECT_EQ(stage_, Stage::leaving);
      finalize();
    }
  }

  void enter(const World& world) {
    EXPECT_TRUE(world.members.contains(id()));
    world_ = world.members;
    stage_ = Stage::entering;
    later([this] { say(EnterRegion{epoch()}); });
  }

  void iterate(std::uint64_t step) {
    later([this, step] {
      if (simulation().has_faults() && simulation().one_in(40)) {
        simulation().reach("fault declared");
        say(Fault{epoch()});
      } else if (step > 2) {
        stage_ = Stage::leaving;
        say(LeaveRegion{epoch()});
      } else {
        send_frame(simulation().actor(*world_.slice(simulation().below(world_.size()), 1).begin()));
        put_and_commit(Stamp{number(epoch())} * 10 + step, {1, step, world_},
                       [this, step](const Reply& reply) {
                         EXPECT_EQ(describe(reply), "Done");
                         get([this, step] { iterate(step + 1); });
                       });
      }
    });
  }

  std::map<Epoch, ProcessSet>& worlds_;
  ProcessSet world_;
  Stage stage_ = Stage::entering;
  bool was_let_in_ = false;
};

class ResilientSolver : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override {
    shrinks_ = simulation().one_in(3);
    world_ = ProcessSet({}, 1 + simulation().below(4));
    return plan_for(world_.size(), {.on_failure = shrinks_ ? OnFailure::shrink : OnFailure::abort});
  }

  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    auto rank = std::make_unique<ResilientRank>(birth, store_, worlds_);
    if (birth.who.started_in != Epoch{} && !let_in_.contains(birth.who.process) &&
        simulation().has_faults() && simulation().one_in(8)) {
      simulation().reach("an added rank cannot start");
      rank->fail_to_start();
    }
    return rank;
  }

  void disturb() override {
    const unsigned choice = simulation().below(6);
    if (choice == 0) {
      simulation().resize(1 + simulation().below(5), true);
    } else if (choice == 1) {
      simulation().withdraw_resize();
    } else if (Actor* victim = simulation().any_actor();
               victim != nullptr && (is_protected_ || simulation().one_in(20))) {
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& actions) override {
    store_.observe(actions, simulation());
    const auto* exit = std::get_if<Exited>(&event);
    is_lost_ = is_lost_ || (std::holds_alternative<Killed>(event) && !is_protected_) ||
               (exit != nullptr && is_protected_ && let_in_.contains(exit->who.process));
    for (const Action& action : actions) {
      if (const auto* order = std::get_if<TellAll>(&action)) {
        follow(order->message);
      } else if (const auto* over = std::get_if<ResizeOver>(&action);
                 over != nullptr && over->obstacle.empty()) {
        EXPECT_EQ(world_.size(), simulation().resizes().at(over->client));
      } else if (const auto* report = std::get_if<Report>(&action)) {
        is_lost_ = is_lost_ || report->text.ends_with("no rank is left");
      }
    }
  }

  void check_end(int status) override {
    EXPECT_TRUE(status == 0 || is_lost_) << "the job ends with " << status;
    EXPECT_TRUE(status != 0 || (!is_protected_ && simulation().resizes().empty()));
  }

 private:
  void follow(const ToRank& message) {
    if (const auto* order = std::get_if<RollBack>(&message)) {
      const ProcessSet& next = order->world.members;
      EXPECT_EQ(world_.within(next).followed_by(next), next) << "ranks have lost their order";
      if (shrinks_ && next.size() < world_.size()) {
        simulation().reach("shrunk");
      }
      world_ = next;
    } else if (std::holds_alternative<RegionOpened>(message)) {
      is_protected_ = true;
      let_in_ = let_in_.followed_by(world_);
    } else if (std::holds_alternative<RegionClosed>(message)) {
      is_protected_ = false;
    }
  }

  StoreModel store_;
  /// The world of each epoch, as the ranks have seen it on entering the region.
  std::map<Epoch, ProcessSet> worlds_;
  ProcessSet world_;
  ProcessSet let_in_;
  bool shrinks_ = false;
  bool is_protected_ = false;
  /// Whether something has happened that a job cannot survive.
  bool is_lost_ = false;
};

TEST(Simulation, AllRanksEnterARegionWithOneEpochAndOneWorld) {
  explore<ResilientSolver>(
      800, {"rolled back at the entry", "rolled back at work", "rolled back at the exit", "fault declared",
            "shrunk", "resize taken", "resize withdrawn", "an added rank cannot start",
            "a late rank does not enter", "reattached", "segment lent again", "segment scrapped"});
}

}  // namespace
}  // namespace ductile::control
