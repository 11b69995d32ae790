// A job under --on-failure continue, whose ranks commit, agree on the outcome, and shrink after a failure.

#include <gtest/gtest.h>

#include <csignal>

#include "control/simulator/store_model.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

/// The votes in one step's agreement, and the outcome that the first rank to finish has got.
struct Ballot {
  std::map<ProcessId, Agree> votes;
  std::optional<Agreed> outcome;
};

class TolerantRank : public StoreUser {
 public:
  TolerantRank(const Birth& birth, StoreModel& store, std::map<Stamp, Ballot>& ballots)
      : StoreUser(birth, store), ballots_(ballots) {}

 private:
  void begin(const Welcome& welcome) override {
    members_ = welcome.world.members;
    failed_ = welcome.failed;
    iterate();
  }

  void hear(const ToRank& message) override {
    if (const auto* news = std::get_if<Failed>(&message)) {
      failed_ = failed_.followed_by(news->processes);
    }
  }

  /// Each step has a communicator of its own.
  void iterate() {
    later([this] {
      if (++step_ > 3) {
        return finalize();
      }
      if (simulation().has_faults() && simulation().one_in(25)) {
        say(Revoke{epoch(), step_, members_});
        return agree();
      }
      put_and_commit(step_, {step_, 0, members_}, [this](const Reply& reply) {
        if (const auto* refusal = std::get_if<Refusal>(&reply)) {
          simulation().reach(refusal->error_class == ErrorClass::revoked ? "commit revoked"
                                                                         : "commit failed");
        }
        get([this] { agree(); });
      });
    });
  }

  void agree() {
    const Agree vote{.flag = ~(1 << number(id())), .acknowledged = failed_};
    ballots_[step_].votes[id()] = vote;
    ask({.question = vote, .party = Party{step_, 1, members_}}, [this](const Reply& reply) {
      const auto& agreed = std::get<Agreed>(reply);
      check(agreed, ballots_[step_]);
      members_ = members_.without(agreed.failed);
      iterate();
    });
  }

  void check(const Agreed& agreed, Ballot& ballot) {
    const Agreed& first = ballot.outcome ? *ballot.outcome : ballot.outcome.emplace(agreed);
    EXPECT_TRUE(agreed.failed == first.failed && agreed.flag == first.flag) << "agreement is not uniform";
    EXPECT_TRUE(agreed.failed.without(failed_).empty()) << "a failure cannot be acknowledged";
    std::int32_t flag = ~0;
    bool all_have_acknowledged = true;
    for (const ProcessId process : members_.without(agreed.failed)) {
      flag &= ballot.votes.at(process).flag;
      all_have_acknowledged &= agreed.failed.without(ballot.votes.at(process).acknowledged).empty();
    }
    EXPECT_EQ(agreed.flag, flag);
    EXPECT_EQ(agreed.all_have_acknowledged, all_have_acknowledged);
    for (const ProcessId process : agreed.failed) {
      EXPECT_TRUE(!simulation().actor(process).is_alive() || simulation().actor(process).is_discarded());
      simulation().reach(ballot.votes.contains(process) ? "a voter fails" : "one fails before it votes");
    }
    simulation().reach(all_have_acknowledged ? "acknowledged" : "not acknowledged");
  }

  std::map<Stamp, Ballot>& ballots_;
  ProcessSet members_;
  ProcessSet failed_;
  Stamp step_ = 0;
};

class TolerantSolver : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override { return plan_for(2 + simulation().below(4), {.on_failure = OnFailure::carry_on}); }

  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    return std::make_unique<TolerantRank>(birth, store_, ballots_);
  }

  void disturb() override {
    if (simulation().one_in(12)) {
      simulation().resize(1 + simulation().below(4), true);
    } else if (Actor* victim = simulation().any_actor(); victim != nullptr && simulation().one_in(3)) {
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& actions) override {
    store_.observe(actions, simulation());
    const auto* exit = std::get_if<Exited>(&event);
    has_one_ended_ =
        has_one_ended_ || (exit != nullptr && !simulation().actor(exit->who.process).is_discarded());
  }

  void check_end(int status) override { EXPECT_EQ(status == 0, has_one_ended_); }

 private:
  StoreModel store_;
  std::map<Stamp, Ballot> ballots_;
  bool has_one_ended_ = false;
};

TEST(Simulation, AgreementIsUniformAndACommitIsAllOrNothing) {
  explore<TolerantSolver>(500, {"a voter fails", "one fails before it votes", "not acknowledged",
                                "commit failed", "commit revoked", "resize taken", "segment lent again"});
}

}  // namespace
}  // namespace ductile::control
