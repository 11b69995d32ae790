// Processes make a communicator from the group of whichever version they saw, while the job changes.

#include <gtest/gtest.h>

#include <csignal>

#include "control/simulator/simulation.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

class GroupMaker : public Actor {
 public:
  GroupMaker(const Birth& birth, std::map<std::uint64_t, Meet>& barriers)
      : Actor(birth), barriers_(barriers) {}

 private:
  void begin(const Welcome& /*welcome*/) override { look(); }

  void look() {
    if (simulation().has_faults() && simulation().one_in(5)) {
      const SetOperation operation = simulation().one_in(3) ? SetOperation::shrink : SetOperation::grow;
      ask({.question = Operate{operation, {std::string(job_set_name)}, 1, 1}},
          [this](const Reply&) { look(); });
      return;
    }
    ask({.question = Describe{std::string(job_set_name)}}, [this](const Reply& reply) {
      const auto& set = std::get<Description>(reply);
      set.members.contains(id()) ? meet({"tag", set.members, set.version}) : leave();
    });
  }

  void meet(const Meet& terms) {
    const auto timeout =
        simulation().has_faults() && simulation().one_in(8) ? std::optional(1) : std::nullopt;
    ask({.question = terms, .nanoseconds = timeout}, [this, terms](const Reply& reply) {
      if (const auto* refusal = std::get_if<Refusal>(&reply)) {
        const bool is_late = refusal->error_class == ErrorClass::timeout;
        EXPECT_TRUE(is_late || refusal->error_class == ErrorClass::pset_version);
        simulation().reach(is_late                                ? "timed out"
                           : refusal->reason.starts_with("rank ") ? "a member has ended"
                                                                  : "versions differ");
        return look();
      }
      const Meet& first = barriers_.try_emplace(std::get<Admitted>(reply).round, terms).first->second;
      EXPECT_TRUE(first.version == terms.version && first.members == terms.members);
      simulation().reach(terms.members.size() > 1 ? "met" : "alone");
      leave();
    });
  }

  std::map<std::uint64_t, Meet>& barriers_;
};

class GroupMakers : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override {
    return plan_for(2 + simulation().below(3), {.on_failure = OnFailure::carry_on, .processes = 6});
  }

  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    return std::make_unique<GroupMaker>(birth, barriers_);
  }

  void disturb() override {
    if (Actor* victim = simulation().any_actor(); victim != nullptr && simulation().one_in(4)) {
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& /*actions*/) override {
    has_one_ended_ = has_one_ended_ || std::holds_alternative<Exited>(event);
  }

  void check_end(int status) override { EXPECT_EQ(status == 0, has_one_ended_); }

 private:
  std::map<std::uint64_t, Meet> barriers_;
  bool has_one_ended_ = false;
};

TEST(Simulation, GroupBarriersOverDifferentVersionsNeverDeadlock) {
  explore<GroupMakers>(400, {"met", "versions differ", "a member has ended", "timed out"});
}

}  // namespace
}  // namespace ductile::control
