#pragma once

// Modelled processes run against the real controller. A seed decides the order of every step, and all that
// goes wrong. Each process's link keeps its order, and nothing else does. After a while the faults stop, and
// the job must then end. A failure prints its seed and what the controller heard and ordered.
//
// To add a program, derive from Actor and from Scenario, and call `explore`. DUCTILE_SEEDS=N runs N seeds.

#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "control/controller.hpp"
#include "control/simulator/actor.hpp"

namespace ductile::control {

/// A program, what may befall it, and what must hold.
class Scenario {
 public:
  explicit Scenario(Simulation& simulation) : simulation_(simulation) {}
  virtual ~Scenario() = default;

  virtual JobPlan plan() = 0;
  virtual std::unique_ptr<Actor> start(const Actor::Birth& birth) = 0;
  /// Is called now and then, until the faults stop.
  virtual void disturb() = 0;
  /// Sees things in the controller's order.
  virtual void observe(const Event& /*event*/, const Actions& /*actions*/) {}
  virtual void check_end(int status) = 0;

  Simulation& simulation() const { return simulation_; }

 private:
  Simulation& simulation_;
};

/// How often each rare branch has been reached.
using Marks = std::map<std::string_view, int>;

class Simulation {
 public:
  Simulation(unsigned seed, Marks& marks, bool is_traced);
  void run(Scenario& scenario);

  unsigned below(std::size_t limit) { return random_() % limit; }
  bool one_in(unsigned chances) { return below(chances) == 0; }
  void reach(std::string_view mark) { ++marks_[mark]; }
  bool has_faults() const { return steps_ < faulty_steps_; }
  void never_stop_faults() { faulty_steps_ = max_steps; }
  /// In some runs every message is encoded, and a second controller is loaded from snapshots at random steps.
  /// It must give the same actions as the first.
  bool uses_wire() const { return uses_wire_; }

  /// The latest start of a process.
  Actor& actor(ProcessId process) const { return *latest_.at(process); }
  /// A random actor, or null if the chosen one is dead or discarded.
  Actor* any_actor();

  void deliver(const Event& event);
  /// Each acts as `ductile resize` does.
  void resize(std::uint32_t size, bool is_forced);
  void withdraw_resize();
  /// The sizes that have been asked for and not answered.
  const std::map<ClientId, std::uint32_t>& resizes() const { return resizes_; }

 private:
  static constexpr unsigned max_steps = 20000;

  bool move_an_actor();
  /// An alarm that is set for `patience` or longer rings only when nothing else can happen.
  bool ring_an_alarm(bool is_idle);
  void compare_with_restored(const Event& event, const Actions& actions);
  void perform(const Action& action);
  void tell_all(const TellAll& order);
  void check_nothing_is_left();

  std::minstd_rand random_;
  Marks& marks_;
  bool is_traced_;
  bool uses_wire_;
  bool is_snapshot_due_ = false;
  unsigned steps_ = 0;
  unsigned faulty_steps_;
  Scenario* scenario_ = nullptr;
  Controller controller_;
  std::optional<Controller> restored_;
  std::vector<std::unique_ptr<Actor>> actors_;
  /// The actors that still have something to do or to say.
  std::vector<Actor*> active_;
  std::map<ProcessId, Actor*> latest_;
  std::vector<Alarm> alarms_;
  std::set<Generation> retired_;
  ClientId latest_client_{};
  std::map<ClientId, std::uint32_t> resizes_;
  std::optional<int> status_;
};

/// The answers among the actions, in their order.
std::vector<std::pair<Asker, const Reply*>> answers_in(const Actions& actions);

/// Runs the scenario with each seed, and requires that the runs together reach the marks.
void explore(const std::function<std::unique_ptr<Scenario>(Simulation&)>& make, unsigned seeds,
             const std::vector<std::string_view>& marks);

template <class Kind>
void explore(unsigned seeds, const std::vector<std::string_view>& marks) {
  explore([](Simulation& simulation) { return std::make_unique<Kind>(simulation); }, seeds, marks);
}

}  // namespace ductile::control
