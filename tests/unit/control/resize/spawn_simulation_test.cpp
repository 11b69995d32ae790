// Parents spawn at once and repeatedly, and their children fail in every way.

#include <gtest/gtest.h>

#include <csignal>

#include "control/simulator/simulation.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

class ParentOrChild : public Actor {
 public:
  ParentOrChild(const Birth& birth, bool is_child, std::set<ProcessId>& ready)
      : Actor(birth), is_child_(is_child), ready_(ready) {}

 private:
  bool injects_fault(std::string_view mark) const {
    const bool is_hit = is_child_ && simulation().has_faults() && simulation().one_in(25);
    if (is_hit) {
      simulation().reach(mark);
    }
    return is_hit;
  }

  void boot() override { injects_fault("a child does not use MPI") ? exit(0) : connect(); }

  void begin(const Welcome& welcome) override {
    EXPECT_EQ(welcome.parents.has_value(), is_child_);
    if (!is_child_) {
      spawn(2);
    } else if (injects_fault("a child aborts")) {
      say(Abort{3, "no input"});
    } else if (injects_fault("a child ends early")) {
      leave();
    } else {
      later([this] {
        ready_.insert(id());
        say(InUse{true});
        spawn(simulation().one_in(8) ? 1 : 0);
      });
    }
  }

  void spawn(int times) {
    if (times == 0) {
      return finalize();
    }
    const std::uint32_t size = 1 + simulation().below(3);
    const Spawn request{{{{{"child"}}, size}}, {7, {{id()}}}};
    ask({.question = request}, [this, size, times](const Reply& reply) {
      if (const auto* children = std::get_if<Greeting>(&reply)) {
        EXPECT_EQ(children->members.size(), size);
        for (const Address child : children->members) {
          EXPECT_TRUE(ready_.contains(child.process)) << "a child cannot be reached";
        }
        simulation().reach("spawned");
      } else {
        EXPECT_EQ(std::get<Refusal>(reply).error_class, ErrorClass::spawn);
      }
      later([this, times] { spawn(times - 1); });
    });
  }

  bool is_child_;
  std::set<ProcessId>& ready_;
};

class SpawningJob : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override {
    parents_ = 1 + simulation().below(3);
    tolerates_failures_ = simulation().one_in(2);
    return plan_for(parents_, {.on_failure = tolerates_failures_ ? OnFailure::carry_on : OnFailure::abort,
                               .processes = 9});
  }

  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    auto actor = std::make_unique<ParentOrChild>(birth, is_child(birth.who.process), ready_);
    if (is_child(birth.who.process) && simulation().has_faults() && simulation().one_in(25)) {
      simulation().reach("a child cannot start");
      actor->fail_to_start();
    }
    return actor;
  }

  void disturb() override {
    Actor* victim = simulation().any_actor();
    if (victim != nullptr && simulation().one_in(2) &&
        (tolerates_failures_ || (is_child(victim->id()) && !ready_.contains(victim->id())))) {
      simulation().reach(is_child(victim->id()) ? "a child dies" : "a parent dies");
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& /*actions*/) override {
    const auto* exit = std::get_if<Exited>(&event);
    has_a_parent_ended_ = has_a_parent_ended_ || (exit != nullptr && !is_child(exit->who.process));
  }

  void check_end(int status) override {
    EXPECT_TRUE(status == 0 || (tolerates_failures_ && !has_a_parent_ended_))
        << "the job ends with " << status;
  }

 private:
  bool is_child(ProcessId process) const { return number(process) >= parents_; }

  std::uint32_t parents_ = 0;
  bool tolerates_failures_ = false;
  bool has_a_parent_ended_ = false;
  std::set<ProcessId> ready_;
};

TEST(Simulation, ASpawnWhoseChildrenFailLeavesTheJobAsItWas) {
  explore<SpawningJob>(400, {"spawned", "a child cannot start", "a child does not use MPI", "a child aborts",
                             "a child ends early", "a child dies", "a parent dies", "reattached"});
}

}  // namespace
}  // namespace ductile::control
