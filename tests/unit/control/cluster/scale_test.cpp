// Counts what passes between the controller and the agents of a large simulated job. All agents count, also
// the one on mpiexec's host. A host's ranks answer within a millisecond or two of each other.
//
// This prints the table for 1,000 to 100,000 ranks:
//
//   unit_control --gtest_also_run_disabled_tests --gtest_filter='Scale.*Table'

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/cluster/launcher.hpp"
#include "control/simulator/encoded.hpp"

namespace ductile::control::simulated {
namespace {

struct Cost {
  std::string operation;
  std::size_t messages = 0;
  Bytes bytes = 0;
  Bytes longest_to_rank = 0;
  os::Nanoseconds time = 0;
};

/// Takes two jobs through their lives: one in a Reinit region, and one that follows ductile://job.
class CostMeasurement : public Witness {
 public:
  /// Each second host has `skew` slots more than that, and the others as many fewer.
  CostMeasurement(std::uint32_t hosts, std::uint32_t ranks_per_host, std::uint32_t skew = 0)
      : hosts_(hosts), ranks_(hosts * ranks_per_host) {
    // Enough spares to grow by half, and to take over from two.
    plan_.hosts.resize(hosts + hosts / 2 + 2);
    for (std::uint32_t index = 0; index < plan_.hosts.size(); ++index) {
      const std::uint32_t slots = index % 2 == 0 ? ranks_per_host + skew : ranks_per_host - skew;
      plan_.hosts[index] = {.name = fmt::format("node{}", index), .slots = slots};
      plan_.seats.insert(plan_.seats.end(), index < hosts ? slots : 0, {.host = HostId{index}});
    }
  }

  std::vector<Cost> run() {
    run_in_region();
    run_elastic();
    return costs_;
  }

  void note_message(const FromAgent& message) override {
    ++cost_.messages;
    for (const Event& event : message.events) {
      cost_.bytes += size_on_wire(event);
    }
  }

  void note_message(const std::vector<Order>& orders) override {
    ++cost_.messages;
    for (const auto& [action, segments] : orders) {
      const Bytes size = size_on_wire(action);
      cost_.bytes += size + segments.size() * sizeof(SegmentFile);
      if (std::holds_alternative<Tell>(action) || std::holds_alternative<TellAll>(action)) {
        cost_.longest_to_rank = std::max(cost_.longest_to_rank, size);
      }
    }
  }

  void note_actions(const Actions& actions) override {
    for (const Action& action : actions) {
      if (const auto* over = std::get_if<ResizeOver>(&action)) {
        EXPECT_EQ(over->obstacle, "");
        ++answers_;
      } else if (const auto* saved = std::get_if<CheckpointOver>(&action)) {
        EXPECT_EQ(saved->failure.value_or(""), "");
      }
    }
  }

 private:
  void run_in_region() {
    const Program program{true, true, Program::Aim::rest};
    Launcher job(timeline_, program, *this);
    const std::uint32_t fewer = ranks_ / 4 * 3;
    measure("start", job, ranks_, [&] { job.start(plan_); });
    // What follows has to keep this data.
    measure({}, job, ranks_, [&] { job.wake_all(); });
    measure("recovery from a lost host", job, ranks_, [&] {
      job.agent_of(HostId{1})->crash();
      job.lose(*job.agent_of(HostId{1}));
    });
    measure("checkpoint", job, ranks_, [&] { job.deliver(CheckpointAsked{}); });
    measure("restart on the same hosts", job, ranks_, [&] { job.restart(plan_.hosts); });
    measure("evacuation of a host", job, ranks_, [&] {
      job.deliver(EvacuationAsked{{}, HostId{hosts_ / 2}});
    });
    measure("forced shrink by a quarter", job, fewer, [&] { job.deliver(ResizeAsked{{}, fewer, true}); });
    measure("forced growth back", job, ranks_, [&] { job.deliver(ResizeAsked{{}, ranks_, true}); });
    EXPECT_EQ(std::exchange(answers_, 0), 3);
  }

  void run_elastic() {
    Program program{false, true, Program::Aim::rest};
    Launcher job(timeline_, program, *this);
    const std::uint32_t more = ranks_ + ranks_ / 4;
    measure({}, job, ranks_, [&] { job.start(plan_); });
    measure("growth by a quarter", job, more, [&] { job.deliver(ResizeAsked{{}, more}); });
    measure({}, job, more, [&] { job.wake_all(); });
    measure("shrink back", job, ranks_, [&] { job.deliver(ResizeAsked{{}, ranks_}); });
    EXPECT_EQ(job.agents().size(), hosts_);
    EXPECT_EQ(std::exchange(answers_, 0), 2);
  }

  /// The operation must leave so many processes, all at rest. One without a name is not listed.
  void measure(const std::string& operation, const Launcher& job, std::uint32_t size,
               FunctionRef<void()> begin) {
    cost_ = {.operation = operation, .time = -job.time_spent()};
    for (begin(); timeline_.advance();) {
    }
    cost_.time += job.time_spent();
    std::uint32_t at_rest = 0;
    for (const auto& [host, agent] : job.agents()) {
      for (const auto& [id, process] : agent->processes()) {
        at_rest += process->is_at_rest() ? 1 : 0;
      }
    }
    EXPECT_EQ(at_rest, size) << operation;
    if (!operation.empty()) {
      costs_.push_back(cost_);
    }
  }

  std::uint32_t hosts_;
  std::uint32_t ranks_;
  JobPlan plan_;
  Timeline timeline_{0, false};
  Cost cost_;
  std::vector<Cost> costs_;
  int answers_ = 0;
};

TEST(Scale, MessagesGrowWithHostsAndNotWithRanks) {
  const std::vector<Cost> small = CostMeasurement(10, 10).run();
  const std::vector<Cost> crowded = CostMeasurement(10, 100).run();
  const std::vector<Cost> wide = CostMeasurement(100, 10).run();
  for (std::size_t index = 0; index < small.size(); ++index) {
    SCOPED_TRACE(small[index].operation);
    EXPECT_LE(crowded[index].messages, small[index].messages * 3 / 2);
    EXPECT_LE(wide[index].messages, small[index].messages * 12);
    for (const Cost& large : {crowded[index], wide[index]}) {
      EXPECT_LE(large.bytes, small[index].bytes * 13);
      EXPECT_LE(large.longest_to_rank, small[index].longest_to_rank + 40) << "a rank is sent a table";
    }
  }
}

TEST(Scale, UnevenHostsAreListedOnceForEachHost) {
  const std::vector<Cost> sparse = CostMeasurement(20, 5, 1).run();
  const std::vector<Cost> crowded = CostMeasurement(20, 50, 1).run();
  for (std::size_t index = 0; index < sparse.size(); ++index) {
    EXPECT_LE(crowded[index].longest_to_rank, sparse[index].longest_to_rank * 3 / 2)
        << sparse[index].operation;
  }
  EXPECT_LE(crowded.front().bytes, CostMeasurement(20, 50).run().front().bytes * 5 / 4);
}

TEST(Scale, DISABLED_Table) {
  fmt::print(
      "| Operation (simulated) | Ranks | Hosts | Messages | Per host | Bytes per rank | Longest to a rank | "
      "Controller, ms |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [hosts, ranks_per_host] :
       {std::pair(100U, 10U), {100U, 100U}, {100U, 1000U}, {1000U, 100U}}) {
    const std::uint32_t ranks = hosts * ranks_per_host;
    for (const Cost& cost : CostMeasurement(hosts, ranks_per_host).run()) {
      fmt::print("| {} | {} | {} | {} | {:.1f} | {} | {} | {} |\n", cost.operation, ranks, hosts,
                 cost.messages, static_cast<double>(cost.messages) / hosts, cost.bytes / ranks,
                 cost.longest_to_rank, cost.time / os::millisecond);
    }
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace ductile::control::simulated
