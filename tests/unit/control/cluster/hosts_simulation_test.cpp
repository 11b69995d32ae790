// A job on several hosts, which are lost, added, given back and evacuated at any step, while it commits,
// recovers, is resized, saved and restarted. Then the faults stop: the job must come to rest, and then end.
//
// A failure prints its seed and what the controller heard and ordered. DUCTILE_SEEDS=N runs N seeds, from
// DUCTILE_FIRST_SEED on.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/cluster/referee.hpp"

namespace ductile::control::simulated {
namespace {

int count_failures() {
  return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
}

class RunWithFaults {
 public:
  RunWithFaults(unsigned seed, Marks& marks, bool is_traced)
      : timeline_(seed, true),
        marks_(marks),
        program_{.uses_region = seed % 2 == 0},
        referee_(launcher_, marks, is_traced) {}

  void run() {
    launcher_.start(plan());
    const unsigned steps_per_event = 15 + timeline_.below(100);
    for (unsigned steps = 150 + timeline_.below(500); steps > 0 && is_running(); --steps) {
      if (timeline_.one_in(is_saving_or_restoring() ? steps_per_event / 2 : steps_per_event) &&
          (referee_.is_under_way() || timeline_.one_in(10))) {
        inject_event();
      }
      ASSERT_TRUE(!is_running() || timeline_.advance()) << "the job hangs";
    }
    program_.aim = Program::Aim::rest;
    settle();
    if (is_running()) {
      referee_.check_rest();
      timeline_.calm_down();
      program_.aim = Program::Aim::finish;
      launcher_.wake_all();
      settle();
    }
    if (!has_failed()) {
      ASSERT_TRUE(launcher_.status()) << "the job does not end";
      referee_.check_end(*launcher_.status());
      marks_["success"] += launcher_.status() == 0 ? 1 : 0;
    }
  }

 private:
  static constexpr unsigned most_hosts = 6;

  Host any_host(unsigned name) {
    return {.name = fmt::format("node{}", name),
            .slots = 1 + timeline_.below(3),
            .is_rented = timeline_.one_in(3)};
  }

  /// Random hosts, whose names may overlap with those of an earlier call.
  std::vector<Host> any_hosts() {
    std::vector<Host> hosts(2 + timeline_.below(4));
    const unsigned first = timeline_.below(most_hosts);
    for (unsigned index = 0; index < hosts.size(); ++index) {
      hosts[index] = any_host(first + index);
    }
    hosts.front().is_rented = false;
    hosts.front().state = timeline_.one_in(2) ? Host::State::gone : Host::State::spare;
    return hosts;
  }

  JobPlan plan() {
    JobPlan plan{any_hosts(), std::vector<Seat>(1 + timeline_.below(5))};
    const std::uint32_t first = plan.hosts.front().is_usable() ? 0 : 1;
    const std::uint32_t used = 1 + timeline_.below(plan.hosts.size() - first);
    const std::uint32_t block = 1 + timeline_.below(2);
    for (std::uint32_t rank = 0; rank < plan.seats.size(); ++rank) {
      plan.seats[rank].host = HostId{first + rank / block % used};
    }
    const OnFailure in_region = timeline_.one_in(4) ? OnFailure::shrink : OnFailure::abort;
    plan.limits.on_failure = timeline_.one_in(4)    ? OnFailure::restart
                             : program_.uses_region ? in_region
                                                    : OnFailure::carry_on;
    return plan;
  }

  bool has_failed() const { return count_failures() > earlier_failures_; }

  /// A job that has been saved and stopped is restarted elsewhere.
  bool is_running() {
    if (launcher_.status() == exit_status::saved) {
      launcher_.restart(any_hosts());
    }
    return !launcher_.status() && !has_failed();
  }

  /// These states are short, and deserve more than their share of faults.
  bool is_saving_or_restoring() const {
    return launcher_.controller().checkpoint_state() >= Checkpoints::State::writing;
  }

  void settle() {
    for (unsigned steps = 0; is_running() && timeline_.advance(); ++steps) {
      ASSERT_LT(steps, 30000) << "the job never comes to rest";
    }
  }

  void inject_event() {
    const unsigned choice = timeline_.below(16);
    const std::vector<Host>& hosts = launcher_.controller().plan().hosts;
    if (choice < 4) {
      lose_hosts();
    } else if (choice < 5) {
      kill_process();
    } else if (choice < 7) {
      add_host();
    } else if (choice < 10) {
      resize();
    } else if (choice < 11) {
      launcher_.deliver(ResizeWithdrawn{ClientId{clients_}});
    } else if (choice < 14) {
      launcher_.deliver(EvacuationAsked{ClientId{++clients_}, HostId{timeline_.below(hosts.size())}});
    } else {
      launcher_.deliver(CheckpointAsked{CheckpointAsked::Source::command, timeline_.one_in(3), ++clients_});
    }
  }

  Agent& any_agent() {
    return *std::next(launcher_.agents().begin(), timeline_.below(launcher_.agents().size()))->second;
  }

  void lose_hosts() {
    for (int left = timeline_.one_in(5) ? 2 : 1; left > 0 && !launcher_.status(); --left) {
      Agent& agent = any_agent();
      if (agent.host() == home_host) {
        continue;
      }
      if (timeline_.one_in(10)) {
        launcher_.deliver(HostsSevered{any_agent().host(), agent.host(), "no route"});
      } else if (timeline_.one_in(2)) {
        // The host has only been silent, and its agent runs on.
        launcher_.lose(agent);
      } else {
        agent.crash();
        timeline_.after(timeline_.delay() * 4, [this, &agent] { launcher_.lose(agent); });
      }
    }
  }

  void kill_process() {
    if (Agent& agent = any_agent(); !agent.processes().empty()) {
      std::next(agent.processes().begin(), timeline_.below(agent.processes().size()))->second->kill();
      agent.flush_if_due();
    }
  }

  HostId add_host() {
    const std::vector<Host>& hosts = launcher_.controller().plan().hosts;
    const HostId id{timeline_.below(std::min<std::size_t>(hosts.size() + 1, most_hosts))};
    launcher_.deliver(HostAdded{id, any_host(10 + number(id))});
    return id;
  }

  void resize() {
    const bool is_forced = program_.uses_region || timeline_.one_in(4);
    const std::vector<HostId> added = timeline_.one_in(2) ? std::vector{add_host()} : std::vector<HostId>();
    launcher_.deliver(ResizeAsked{ClientId{++clients_}, 1 + timeline_.below(6), is_forced, added});
    for (const HostId host : added) {
      timeline_.after(timeline_.delay() * 8, [this, host] { launcher_.deliver(HostUnwanted{host}); });
    }
  }

  Timeline timeline_;
  Marks& marks_;
  Program program_;
  Referee referee_;
  Launcher launcher_{timeline_, program_, referee_};
  std::uint64_t clients_ = 0;
  int earlier_failures_ = count_failures();
};

TEST(Cluster, AJobAndItsStoreOutliveTheComingAndGoingOfHosts) {
  Marks marks;
  const auto run = [&](unsigned seed, bool is_traced) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(RunWithFaults(seed, marks, is_traced).run());
  };
  const char* wanted = std::getenv("DUCTILE_SEEDS");
  const unsigned seeds = wanted != nullptr ? std::stoul(wanted) : 2000;
  const char* first = std::getenv("DUCTILE_FIRST_SEED");
  for (unsigned seed = first != nullptr ? std::stoul(first) : 0, left = seeds; left > 0; ++seed, --left) {
    run(seed, false);
    if (HasFailure()) {
      return run(seed, true);
    }
  }
  EXPECT_GT(marks["success"], seeds / 2);
  for (const char* mark : {"lost at work",
                           "lost before a checkpoint",
                           "lost while draining",
                           "lost while parking",
                           "lost while writing",
                           "lost while committing",
                           "lost while restarting",
                           "lost while moving",
                           "lost while recovering",
                           "lost while resizing",
                           "lost while copying",
                           "a fenced host speaks",
                           "a note arrives",
                           "recovered",
                           "host given back",
                           "evacuated",
                           "window moved",
                           "window restarted",
                           "redundancy rebuilt",
                           "read after a loss",
                           "store lost"}) {
    EXPECT_GE(marks[mark], 1) << "no run reaches '" << mark << "'";
    RecordProperty(mark, marks[mark]);
  }
}

}  // namespace
}  // namespace ductile::control::simulated
