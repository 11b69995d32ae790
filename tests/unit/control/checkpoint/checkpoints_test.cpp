// Runs the controller's checkpoints against simulated ranks and storage, in orders and with faults that a
// seed decides. Then the faults stop, and everything must come to an end.

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <random>

#include "base/overloaded.hpp"
#include "control/simulator/encoded.hpp"

namespace ductile::control {
namespace {

/// How often the rare things have happened, over all seeds.
using Tally = std::map<std::string, int>;

class SimulatedSaving {
 public:
  SimulatedSaving(std::uint64_t seed, Tally& marks) : random_(seed), marks_(marks) {
    plan_ = {{{"node", 2, mebibyte}}, std::vector<Seat>(2 + seed % 4)};
    plan_.limits.on_failure = std::array{OnFailure::restart, OnFailure::carry_on, OnFailure::abort}[seed % 3];
    plan_.limits.max_recoveries = 1000;
    start_or_restart();
  }

  void run() {
    for (int turn = 0; turn < 600 && !has_ended_; ++turn) {
      chance(12) ? inject_event() : void(step());
    }
    for (int turn = 0; !has_ended_ && step(); ++turn) {
      ASSERT_LT(turn, 100000) << "it never settles";
    }
    for (const auto& [process, rank] : has_ended_ ? Ranks() : ranks_) {
      EXPECT_TRUE(!rank.is_quiesced && rank.state == State::running && rank.tickets.empty());
    }
    EXPECT_TRUE(has_ended_ || requests_.empty());
  }

 private:
  enum class State : std::uint8_t { starting, running, parked, written, restoring, dead };

  struct Rank {
    Incarnation who;
    State state = State::starting;
    bool is_quiesced = false;
    bool is_detached = false;
    Epoch epoch{};
    Attempt attempt{};
    Drained counts;
    std::uint64_t incoming_frames = 0;
    std::set<Ticket> tickets;
    std::deque<ToRank> inbox;
    std::deque<Event> outbox;
  };
  using Ranks = std::map<ProcessId, Rank>;

  struct Saved {
    ControllerSnapshot controller;
    Ranks ranks;
  };

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  Rank& any_rank() { return std::next(ranks_.begin(), static_cast<int>(random_() % ranks_.size()))->second; }
  bool uses_region() const { return plan_.limits.on_failure == OnFailure::abort; }
  static void say(Rank& rank, FromRank message) {
    rank.outbox.emplace_back(Said{rank.who, std::move(message)});
  }

  void start_or_restart() {
    ranks_ = committed_ ? committed_->ranks : Ranks();
    news_.clear();
    requests_.clear();
    writing_.reset();
    released_ = Attempt{};
    for (auto& [process, rank] : ranks_) {
      rank.state = State::restoring;
      rank.outbox.clear();
    }
    controller_ = committed_ ? Controller(committed_->controller) : Controller(plan_);
    marks_["restarts"] += committed_ ? 1 : 0;
    perform(committed_ ? controller_.restart(plan_.hosts, plan_.limits) : controller_.start());
  }

  void inject_event() {
    Rank& rank = any_rank();
    const bool runs = rank.state == State::running;
    if (chance(4)) {
      requests_.insert(++serial_);
      news_.emplace_back(CheckpointAsked{CheckpointAsked::Source::command, chance(6), serial_});
    } else if (runs && chance(2)) {
      rank.tickets.insert(Ticket{++serial_});
      say(rank, Ask{Ticket{serial_}, rank.epoch, chance(3) ? Question{SaveJob{}} : Question{Locate{"name"}}});
    } else if (runs && !rank.is_quiesced) {
      Rank& target = any_rank();
      // Ranks count only the frames of the living, and of their own epoch.
      if (plan_.limits.on_failure == OnFailure::restart) {
        ++rank.counts.sent;
        ++target.incoming_frames;
      }
    } else if (chance(8) && rank.state != State::dead && ranks_.size() > 1 &&
               (has_opened_ || !uses_region())) {
      ++marks_[rank.state == State::running ? "deaths" : "deaths while suspended"];
      rank.state = State::dead;
      rank.outbox.emplace_back(Disconnected{rank.who});
      rank.outbox.emplace_back(Killed{rank.who, SIGKILL});
    } else if (chance(8)) {
      news_.emplace_back(StorageNews{watched_, StorageNews::Outcome::overdue});
    }
  }

  /// Lets one thing happen, and returns false if nothing can.
  bool step() {
    std::vector<std::function<void()>> moves;
    const auto offer = [&](std::deque<Event>& queue) {
      if (!queue.empty()) {
        moves.emplace_back([this, &queue] {
          const Event event = queue.front();
          queue.pop_front();
          perform(controller_.handle(event));
        });
      }
    };
    offer(news_);
    for (auto& entry : ranks_) {
      Rank& rank = entry.second;
      offer(rank.outbox);
      if (can_move(rank)) {
        moves.emplace_back([this, &rank] { move(rank); });
      }
    }
    if (!moves.empty()) {
      moves[random_() % moves.size()]();
    }
    return !moves.empty();
  }

  bool can_move(const Rank& rank) const {
    if (rank.state == State::parked || rank.state == State::written) {
      return rank.attempt <= released_ || (rank.state == State::parked && writing_ == rank.attempt);
    }
    return rank.state != State::dead &&
           (!rank.inbox.empty() || (rank.state == State::running && rank.incoming_frames > 0));
  }

  void move(Rank& rank) {
    if ((rank.state == State::parked || rank.state == State::written) && rank.attempt <= released_) {
      rank.state = State::running;
    } else if (rank.state == State::parked) {
      const bool fails = chance(20);
      rank.state = fails ? State::running : State::written;
      say(rank, Suspension{rank.attempt, fails ? Suspension::Stage::failed : Suspension::Stage::written});
    } else if (rank.inbox.empty() ||
               (rank.state == State::running && rank.incoming_frames > 0 && chance(2))) {
      --rank.incoming_frames;
      ++rank.counts.received;
      if (rank.is_quiesced) {
        say(rank, rank.counts);
      }
    } else {
      const ToRank message = rank.inbox.front();
      rank.inbox.pop_front();
      read(rank, message);
    }
  }

  void enter(Rank& rank, Epoch epoch) {
    rank.state = State::running;
    rank.epoch = epoch;
    rank.is_quiesced = rank.is_detached = false;
    rank.tickets.clear();
    if (uses_region()) {
      say(rank, EnterRegion{epoch});
    }
  }

  void read(Rank& rank, const ToRank& message) {
    const Overloaded take{
        [&](const Welcome& welcome) { enter(rank, welcome.epoch); },
        [&](const RollBack& order) { enter(rank, order.epoch); },
        [&](const Restored&) { rank.state = State::running; },
        [&](const Quiesce& order) {
          rank.is_quiesced = true;
          rank.counts.round = order.round;
          say(rank, rank.counts);
        },
        [&](const Suspend& order) {
          EXPECT_TRUE(rank.is_quiesced && rank.incoming_frames == 0);
          rank.is_detached = true;
          rank.state = State::parked;
          rank.attempt = order.attempt;
          say(rank, Suspension{order.attempt, Suspension::Stage::parked});
        },
        [&](const Attach& order) {
          rank.is_detached = false;
          rank.counts = {};
          say(rank, Attached{order.round});
        },
        [&](const Resume&) {
          EXPECT_FALSE(rank.is_detached);
          rank.is_quiesced = false;
        },
        [&](const Answer& answer) {
          EXPECT_EQ(rank.tickets.erase(answer.ticket), 1U);
          const auto* saved = std::get_if<JobSaved>(&answer.reply);
          marks_["callers that return again"] += saved != nullptr && saved->is_restart ? 1 : 0;
        },
        [](const auto&) {},
    };
    std::visit(take, message);
  }

  void tell(ProcessId process, const ToRank& message) {
    if (const auto rank = ranks_.find(process); rank != ranks_.end()) {
      EXPECT_TRUE(rank->second.state != State::restoring || rank->second.outbox.empty())
          << "it is not back yet";
      rank->second.inbox.push_back(message);
      is_disturbed_ = true;
    }
  }

  void tell_all(const ToRank& message) {
    has_opened_ |= std::holds_alternative<RegionOpened>(message);
    for (const ProcessId process : controller_.members().connected()) {
      tell(process, message);
    }
  }

  void expect_all(State state) {
    for (const auto& [process, rank] : ranks_) {
      EXPECT_TRUE(rank.state == state || rank.state == State::dead);
    }
  }

  void carry_out(const StorageOrder& order) {
    using Step = StorageOrder::Step;
    const auto report = [&](StorageNews::Outcome outcome) {
      news_.emplace_back(StorageNews{order.attempt, outcome});
    };
    if (order.step == Step::watch) {
      watched_ = order.attempt;
    } else if (order.step == Step::suspend) {
      const auto is_parked = [](const auto& entry) { return entry.second.state == State::parked; };
      marks_["disturbances"] += is_disturbed_ && std::ranges::any_of(ranks_, is_parked) ? 1 : 0;
      tell_all(Suspend{order.attempt});
      is_disturbed_ = false;
    } else if (order.step == Step::write && is_disturbed_) {
      ADD_FAILURE() << "a snapshot counts a message as delivered that no image has";
    } else if (order.step == Step::write && chance(8)) {
      ++marks_["postponements"];
      report(StorageNews::Outcome::postponed);
      report(StorageNews::Outcome::due);
    } else if (order.step == Step::write) {
      expect_all(State::parked);
      writing_ = order.attempt;
      unfinished_ = {through_wire(controller_.snapshot()), ranks_};
    } else if (order.step == Step::commit && chance(10)) {
      report(StorageNews::Outcome::failed);
    } else if (order.step == Step::commit) {
      expect_all(State::written);
      committed_ = unfinished_;
      if (chance(2)) {
        ++marks_["commits in the background"];
        report(StorageNews::Outcome::captured);
      }
      report(StorageNews::Outcome::committed);
    } else if (order.step == Step::release) {
      released_ = order.attempt;
    }
  }

  void perform(const Actions& actions) {
    bool starts_over = false;
    const Overloaded perform_one{
        [&](const Start& start) {
          Rank& rank = ranks_[start.who.process];
          rank.who = start.who;
          rank.outbox.emplace_back(Connected{start.who});
        },
        [&](const Discard& discard) { ranks_.erase(discard.who.process); },
        [&](const Tell& action) { tell(action.process, action.message); },
        [&](const TellAll& action) { tell_all(action.message); },
        [&](const StorageOrder& order) { carry_out(order); },
        [&](const CheckpointOver& over) {
          ++marks_[over.failure ? "failed checkpoints" : "checkpoints"];
          for (const CheckpointAsked& request : over.requests) {
            EXPECT_EQ(requests_.erase(request.client), 1U);
          }
        },
        [&](const ReturnToCheckpoint&) { starts_over = true; },
        [&](const Finish& end) {
          starts_over = end.status == exit_status::saved;
          has_ended_ = !starts_over;
          EXPECT_TRUE(starts_over || end.status == exit_status::signal_base + SIGKILL);
        },
        [](const auto&) {},
    };
    for (const Action& action : actions) {
      std::visit(perform_one, action);
    }
    if (starts_over) {
      has_opened_ = false;
      start_or_restart();
    }
  }

  std::mt19937_64 random_;
  Tally& marks_;
  JobPlan plan_;
  Controller controller_;
  Ranks ranks_;
  std::deque<Event> news_;
  std::set<std::uint64_t> requests_;
  std::uint64_t serial_ = 0;
  Attempt watched_{};
  Attempt released_{};
  std::optional<Attempt> writing_;
  bool is_disturbed_ = false;
  bool has_opened_ = false;
  bool has_ended_ = false;
  Saved unfinished_;
  std::optional<Saved> committed_;
};

TEST(CheckpointSimulation, NothingIsLostAndEverybodyIsAnswered) {
  const char* wanted = std::getenv("DUCTILE_SEEDS");
  Tally marks;
  for (std::uint64_t seed = 0; seed < (wanted != nullptr ? std::stoull(wanted) : 150) && !HasFailure();
       ++seed) {
    SCOPED_TRACE(seed);
    SimulatedSaving(seed, marks).run();
  }
  for (const char* rare :
       {"checkpoints", "failed checkpoints", "restarts", "disturbances", "deaths", "deaths while suspended",
        "callers that return again", "postponements", "commits in the background"}) {
    EXPECT_GT(marks[rare], 5) << rare;
  }
}

}  // namespace
}  // namespace ductile::control
