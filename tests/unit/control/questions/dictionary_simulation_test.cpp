// Processes use one dictionary at random. A history is linearizable if each answer is what a plain map gives
// at some moment between the question and the answer: here, when the controller orders it.

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "control/simulator/simulation.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

using Use = UseDictionary::Use;

class DictionaryUser : public Actor {
 public:
  using Actor::Actor;

 private:
  void begin(const Welcome& /*welcome*/) override { use(10); }

  /// It does not wait for one answer before it asks again.
  void use(int times) {
    if (times == 0) {
      return later([this] { finalize(); }, [this] { return unanswered_ == 0; });
    }
    constexpr std::array uses{Use::create,  Use::create,    Use::remove,  Use::publish,  Use::publish,
                              Use::replace, Use::unpublish, Use::look_up, Use::wait_for, Use::wait_for};
    UseDictionary request{uses[simulation().below(uses.size())], "farm"};
    for (const char* key : {"x", "y", "z"}) {
      if (simulation().one_in(2)) {
        request.entries.emplace_back(key, std::to_string(simulation().below(1000)));
      }
    }
    ++unanswered_;
    const std::int64_t timeout = simulation().one_in(2) ? 1 : patience;
    const Ticket ticket =
        ask({.question = request, .nanoseconds = timeout}, [this](const Reply&) { --unanswered_; });
    later([this, ticket, times] {
      if (simulation().one_in(4)) {
        say(Withdraw{ticket});
      }
      use(times - 1);
    });
  }

  int unanswered_ = 0;
};

std::string outcome_of(const Reply& reply) {
  if (const auto* refusal = std::get_if<Refusal>(&reply)) {
    return refusal->error_class == ErrorClass::name          ? "missing"
           : refusal->error_class == ErrorClass::dict_exists ? "exists"
           : refusal->error_class == ErrorClass::timeout     ? "timed out"
                                                             : refusal->reason;
  }
  std::string text = std::holds_alternative<Withdrawn>(reply) ? "withdrawn" : "done";
  if (const auto* found = std::get_if<Found>(&reply)) {
    for (const auto& [key, value] : found->entries) {
      text.append(" ").append(key).append(value);
    }
  }
  return text;
}

class DictionaryUsers : public Scenario {
 public:
  using Scenario::Scenario;

  JobPlan plan() override { return plan_for(2 + simulation().below(2), {.on_failure = OnFailure::carry_on}); }
  std::unique_ptr<Actor> start(const Actor::Birth& birth) override {
    return std::make_unique<DictionaryUser>(birth);
  }

  void disturb() override {
    if (Actor* victim = simulation().any_actor();
        victim != nullptr && victim->id() != ProcessId{} && simulation().one_in(8)) {
      victim->kill(SIGKILL);
    }
  }

  void observe(const Event& event, const Actions& actions) override {
    expected_.clear();
    predict(event);
    for (auto waiter = waiting_.begin(); waiter != waiting_.end();) {
      const Entries& keys = waiter->second;
      waiter =
          table_ && count_present(keys) == keys.size() ? end_wait(waiter, look_up(keys)) : std::next(waiter);
    }
    std::map<Asker, std::string> answers;
    for (const auto& [asker, reply] : answers_in(actions)) {
      if (!std::holds_alternative<Finalized>(*reply)) {
        answers[asker] = outcome_of(*reply);
      }
    }
    EXPECT_EQ(answers, expected_);
    simulation().reach(answers.size() > 1 ? "a lookup is woken" : "none is woken");
  }

  void check_end(int status) override { EXPECT_EQ(status, 0); }

 private:
  using Waiting = std::map<Asker, Entries>;

  void predict(const Event& event) {
    const auto end_if_waiting = [&](const Asker& asker, const char* outcome) {
      if (const auto waiter = waiting_.find(asker); waiter != waiting_.end()) {
        simulation().reach(outcome);
        end_wait(waiter, outcome);
      }
    };
    const auto* said = std::get_if<Said>(&event);
    const auto* ask = said != nullptr ? std::get_if<Ask>(&said->message) : nullptr;
    if (const auto* request = ask != nullptr ? std::get_if<UseDictionary>(&ask->question) : nullptr) {
      const Asker asker{said->who.process, ask->ticket};
      request->use == Use::wait_for ? void(waiting_[asker] = request->entries)
                                    : void(expected_[asker] = apply(*request));
    } else if (const auto* withdrawal = said != nullptr ? std::get_if<Withdraw>(&said->message) : nullptr) {
      end_if_waiting({said->who.process, withdrawal->ticket}, "withdrawn");
    } else if (const auto* alarm = std::get_if<Alarm>(&event)) {
      end_if_waiting({alarm->who.process, alarm->ticket}, "timed out");
    } else if (const auto* end = std::get_if<Disconnected>(&event)) {
      std::erase_if(waiting_, [&](const auto& waiter) { return waiter.first.process == end->who.process; });
    }
  }

  std::string apply(const UseDictionary& request) {
    const Entries& entries = request.entries;
    if (request.use == Use::create) {
      table_ = table_.value_or(Table());
    } else if (!table_ || (request.use == Use::unpublish && count_present(entries) < entries.size())) {
      return "missing";
    } else if (request.use == Use::look_up) {
      return look_up(entries);
    } else if (request.use == Use::publish && count_present(entries) > 0) {
      return "exists";
    } else if (request.use == Use::remove) {
      table_.reset();
      while (!waiting_.empty()) {
        simulation().reach("removed under a lookup");
        end_wait(waiting_.begin(), "missing");
      }
    } else {
      for (const auto& [key, value] : entries) {
        request.use == Use::unpublish ? void(table_->erase(key)) : void((*table_)[key] = value);
      }
    }
    return "done";
  }

  std::size_t count_present(const Entries& keys) const {
    return std::ranges::count_if(keys, [&](const auto& entry) { return table_->contains(entry.first); });
  }

  std::string look_up(const Entries& keys) const {
    std::string text = "done";
    for (const auto& [key, ignored] : keys) {
      if (table_->contains(key)) {
        text.append(" ").append(key).append(table_->at(key));
      }
    }
    return text;
  }

  Waiting::iterator end_wait(Waiting::iterator waiter, std::string outcome) {
    expected_[waiter->first] = std::move(outcome);
    return waiting_.erase(waiter);
  }

  using Table = std::map<std::string, std::string>;
  std::optional<Table> table_;
  Waiting waiting_;
  std::map<Asker, std::string> expected_;
};

TEST(Simulation, DictionaryHistoriesAreLinearizable) {
  explore<DictionaryUsers>(300, {"a lookup is woken", "removed under a lookup", "withdrawn", "timed out"});
}

}  // namespace
}  // namespace ductile::control
