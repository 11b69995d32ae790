// An elastic solver, which makes a communicator from each new version of ductile://job or of its own chain.

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "control/simulator/simulation.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

/// What the members of one communicator decide together after each step.
struct Collective {
  enum class Verdict { go_on, changed, done };

  std::set<ProcessId> arrived;
  bool is_outdated = false;
  std::optional<Verdict> verdict;
};

struct ElasticJob {
  std::string set{job_set_name};
  int steps_left = 8;
  /// By round and step.
  std::map<std::pair<std::uint64_t, int>, Collective> collectives;
  /// The members of the latest communicator that have yet to call again or to finish.
  std::set<ProcessId> busy;
};

class ElasticRank : public Actor {
 public:
  ElasticRank(const Birth& birth, ElasticJob& job) : Actor(birth), job_(job) {}

 private:
  void begin(const Welcome& /*welcome*/) override {
    if (job_.set == job_set_name) {
      return join();
    }
    const std::string first = simulation().one_in(2) ? name_of(SetId{}) : name_of(ProcessId{});
    ask({.question = Advance{job_.set, first, 0}}, [this](const Reply&) { join(); });
  }

  void hear(const ToRank& message) override {
    if (const auto* news = std::get_if<Outdated>(&message)) {
      outdated_ = news->round;
    }
  }

  void join() {
    const auto timeout =
        simulation().has_faults() && simulation().one_in(8) ? std::optional(1) : std::nullopt;
    later([this, timeout] {
      job_.busy.erase(id());
      ask({.question = JoinRound{job_.set, "heat"}, .nanoseconds = timeout},
          [this](const Reply& reply) { take_admission(reply); });
    });
  }

  void take_admission(const Reply& reply) {
    if (const auto* admitted = std::get_if<Admitted>(&reply)) {
      comm_ = *admitted;
      return compute(0);
    }
    if (const auto* refusal = std::get_if<Refusal>(&reply)) {
      EXPECT_EQ(refusal->error_class, ErrorClass::timeout);
      simulation().reach("timed out");
      return join();
    }
    simulation().reach(comm_.round != 0 ? "a leaver is let go" : "a newcomer is not needed");
    finish();
  }

  void compute(int step) {
    if (simulation().has_faults() && simulation().one_in(8)) {
      return change_the_job([this, step] { compute(step); });
    }
    Collective& collective = job_.collectives[{comm_.round, step}];
    collective.arrived.insert(id());
    collective.is_outdated = collective.is_outdated || outdated_ >= comm_.round;
    const auto go_on = [this, step, &collective] {
      const Collective::Verdict verdict = decide(collective);
      verdict == Collective::Verdict::go_on     ? compute(step + 1)
      : verdict == Collective::Verdict::changed ? join()
                                                : finish();
    };
    later(go_on, [this, &collective] {
      return collective.verdict || collective.arrived.size() == comm_.set.members.size() || has_lost_one();
    });
  }

  Collective::Verdict decide(Collective& collective) const {
    if (!collective.verdict) {
      collective.verdict = has_lost_one()           ? Collective::Verdict::changed
                           : --job_.steps_left <= 0 ? Collective::Verdict::done
                           : collective.is_outdated ? Collective::Verdict::changed
                                                    : Collective::Verdict::go_on;
    }
    return *collective.verdict;
  }

  bool has_lost_one() const {
    for (const ProcessId process : comm_.set.members) {
      if (!simulation().actor(process).is_alive()) {
        return true;
      }
    }
    return false;
  }

  void change_the_job(const Step& next) {
    constexpr std::array operations{SetOperation::grow, SetOperation::shrink, SetOperation::replace,
                                    SetOperation::cancel};
    const Operate request{operations[simulation().below(operations.size())],
                          {std::string(job_set_name)},
                          1 + simulation().below(2),
                          1};
    ask({.question = request}, [this, next](const Reply&) {
      if (job_.set == job_set_name) {
        return next();
      }
      ask({.question = Advance{job_.set, std::string(job_set_name), comm_.set.version}},
          [this, next](const Reply& reply) {
            simulation().reach(std::get<Advanced>(reply).has_won ? "advanced" : "lost a race to advance");
            next();
          });
    });
  }

  void finish() {
    job_.busy.erase(id());
    finalize();
  }

  ElasticJob& job_;
  Admitted comm_;
  std::uint64_t outdated_ = 0;
};

class ElasticSolver : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override {
    job_.set = simulation().one_in(3) ? "workers" : job_.set;
    tolerates_failures_ = simulation().one_in(2);
    needed_ = ProcessSet({}, 1 + simulation().below(3));
    return plan_for(
        needed_.size(),
        {.on_failure = tolerates_failures_ ? OnFailure::carry_on : OnFailure::abort, .processes = 6});
  }

  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    auto rank = std::make_unique<ElasticRank>(birth, job_);
    if (!needed_.contains(birth.who.process) && simulation().has_faults() && simulation().one_in(15)) {
      simulation().reach("a newcomer cannot start");
      rank->fail_to_start();
    }
    return rank;
  }

  void disturb() override {
    const unsigned choice = simulation().below(6);
    if (choice < 3) {
      simulation().resize(1 + simulation().below(6), tolerates_failures_ && choice == 0);
    } else if (choice < 5) {
      simulation().withdraw_resize();
    } else if (Actor* victim = simulation().any_actor();
               victim != nullptr && (tolerates_failures_ || !needed_.contains(victim->id()))) {
      simulation().reach(needed_.contains(victim->id()) ? "a member dies" : "a newcomer dies");
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& actions) override {
    const auto* death = std::get_if<Killed>(&event);
    has_lost_a_member_ = has_lost_a_member_ || (death != nullptr && needed_.contains(death->who.process));
    ProcessSet admitted;
    for (const Action& action : actions) {
      const auto* tell = std::get_if<Tell>(&action);
      const auto* answer = tell != nullptr ? std::get_if<Answer>(&tell->message) : nullptr;
      if (const auto* admission = answer != nullptr ? std::get_if<Admitted>(&answer->reply) : nullptr) {
        admitted.append(tell->process);
        note(*admission);
      } else if (const auto* discard = std::get_if<Discard>(&action)) {
        discarded_.insert(discard->who.process);
      }
    }
    EXPECT_TRUE(admitted.empty() || admitted == latest_.set.members);
  }

  void check_end(int status) override {
    EXPECT_TRUE(status == 0 || has_lost_a_member_ || tolerates_failures_) << "the job ends with " << status;
  }

 protected:
  const ElasticJob& job() const { return job_; }

 private:
  void note(const Admitted& admission) {
    if (admission.round == latest_.round) {
      EXPECT_TRUE(admission.set.version == latest_.set.version &&
                  admission.set.members == latest_.set.members);
      return;
    }
    EXPECT_GE(admission.set.version, latest_.set.version);
    for (const ProcessId process : std::exchange(job_.busy, {})) {
      EXPECT_TRUE(!simulation().actor(process).is_alive() || discarded_.contains(process))
          << "a round runs ahead";
    }
    if (latest_.round != 0 && admission.set.members.within(latest_.set.members).empty()) {
      simulation().reach("all are replaced");
    }
    latest_ = admission;
    needed_ = needed_.followed_by(admission.set.members);
    for (const ProcessId process : admission.set.members) {
      job_.busy.insert(process);
    }
  }

  ElasticJob job_;
  Admitted latest_;
  /// The processes that have started the job or have been in a communicator.
  ProcessSet needed_;
  std::set<ProcessId> discarded_;
  bool tolerates_failures_ = false;
  bool has_lost_a_member_ = false;
};

TEST(Simulation, AllCallersOfARoundGetOneVersionAndNoneRunsAheadOfALeaver) {
  explore<ElasticSolver>(
      800, {"resize taken", "resize withdrawn", "advanced", "lost a race to advance", "timed out",
            "a leaver is let go", "a newcomer is not needed", "a member dies", "a newcomer dies",
            "a newcomer cannot start", "all are replaced", "reattached"});
}

/// A solver that is resized for as long as it has work.
class ConstantlyResizedSolver : public ElasticSolver {
 public:
  using ElasticSolver::ElasticSolver;

  void disturb() override {
    simulation().never_stop_faults();
    if (job().steps_left > 0) {
      simulation().resize(1 + simulation().below(6), false);
    }
  }
};

TEST(Simulation, ASteadyStreamOfChangesStarvesNoRound) {
  explore<ConstantlyResizedSolver>(150, {"resize taken", "a leaver is let go"});
}

}  // namespace
}  // namespace ductile::control
