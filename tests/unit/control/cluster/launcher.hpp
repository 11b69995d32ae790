#pragma once

// A simulated cluster: modelled processes, agents and storage around the production Controller, Router and
// Combiner, in simulated time. Each link keeps its order, and nothing else does.

#include <deque>

#include "control/cluster/storage.hpp"
#include "control/routing/router.hpp"

namespace ductile::control::simulated {

/// An observer of what happens, in the controller's order.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual void note_event(const Event& /*event*/) {}
  virtual void note_actions(const Actions& /*actions*/) {}
  /// Each is one message between the controller and an agent.
  virtual void note_message(const FromAgent& /*message*/) {}
  virtual void note_message(const std::vector<Order>& /*orders*/) {}
  virtual void note_late_event() {}
  /// A note from one transport has reached another.
  virtual void note_arrival() {}
  /// A process has entered the region, or has come out of a round.
  virtual void note_communicator(const Party& /*party*/) {}
  virtual void note_snapshot() {}
  /// The latest snapshot has been committed.
  virtual void note_checkpoint() {}
  /// The job begins anew, from the latest checkpoint if there is one.
  virtual void note_restart() {}
};

class Launcher {
 public:
  Launcher(Timeline& timeline, const Program& program, Witness& witness)
      : timeline_(timeline), program_(program), witness_(witness) {}

  void start(JobPlan plan);
  /// Kills all that runs, and goes on from the latest checkpoint, or from the start if there is none.
  void restart(const std::vector<Host>& hosts);
  void deliver(Event event);
  /// Gives the host up, whether or not it has stopped.
  void lose(const Agent& agent, bool was_reached = true);
  void wake_all();

  std::optional<int> status() const { return status_; }
  const Controller& controller() const { return controller_; }
  /// Null if the host has no agent, or has been given up.
  Agent* agent_of(HostId host) const { return agents_.contains(host) ? agents_.at(host) : nullptr; }
  const std::map<HostId, Agent*>& agents() const { return agents_; }
  /// The real time that the controller and the router have taken.
  os::Nanoseconds time_spent() const { return time_spent_; }

  // For its parts.
  Timeline& timeline() const { return timeline_; }
  const Program& program() const { return program_; }
  Witness& witness() const { return witness_; }
  Storage& storage() { return storage_; }
  const Storage& storage() const { return storage_; }
  const std::set<HostId>& hosts() const { return router_.hosts(); }
  void emit(Event event) { events_.push_back(std::move(event)); }
  void order(HostId host, Order order) { pending_[host].push_back(std::move(order)); }
  void hear(const Agent& agent, const FromAgent& message);
  ControllerSnapshot take_snapshot();
  std::vector<Alarm> alarms() const;

 private:
  void handle_events();
  void perform(const Actions& actions);
  void route(const Action& action);
  void set_alarm(const Alarm& alarm);
  void end_host(const EndHost& order);
  void return_to_checkpoint(const ReturnToCheckpoint& order);
  void open(HostId host);

  Timeline& timeline_;
  const Program& program_;
  Witness& witness_;
  JobPlan plan_;
  Controller controller_;
  Router router_;
  Storage storage_{*this};
  std::deque<Event> events_;
  std::map<std::uint64_t, Alarm> alarms_;
  std::uint64_t alarms_set_ = 0;
  /// Keeps ended agents too, since steps on the timeline may still refer to them.
  std::vector<std::unique_ptr<Agent>> all_started_;
  std::map<HostId, Agent*> agents_;
  /// The agents that were given up while they still ran, until their hosts get new agents.
  std::map<HostId, const Agent*> fenced_;
  std::map<HostId, std::vector<Order>> pending_;
  std::optional<int> status_;
  os::Nanoseconds time_spent_ = 0;
};

}  // namespace ductile::control::simulated
