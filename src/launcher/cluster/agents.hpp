#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "control/routing/router.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cluster/agent_steps.hpp"
#include "launcher/cluster/failure_detector.hpp"
#include "launcher/cluster/job_network.hpp"
#include "launcher/cluster/remote_host.hpp"
#include "launcher/cluster/task_hosts.hpp"
#include "launcher/input/job_input.hpp"
#include "launcher/network/secure_listener.hpp"
#include "launcher/plan/launch_plan.hpp"
#include "launcher/slurm/node_allocator.hpp"

namespace ductile::launcher {

/// All of a job's agents, as mpiexec sees them: its own, and one on each other host. A remote agent is
/// started when its host is first needed, and until the first one mpiexec listens on no TCP port.
class Agents : Pinned {
 public:
  /// Neither handler may call back into this object.
  struct Handlers {
    EventHandler emit;
    std::function<void(HostId, AgentReport)> report;
  };

  /// Gets the reason why an agent could not be started, or nothing once all are ready.
  using StartOutcome = std::function<void(const std::optional<std::string>&)>;

  Agents(const SpawnContext& spawn_context, LaunchPlan& plan, JobOutput& output, const JobInput& input,
         Handlers handlers);

  Agent& own() { return own_; }
  NodeAllocator& node_allocator() { return node_allocator_; }
  NetworkReport report_network() const { return job_network_.report(); }
  /// The hosts that have an agent, or are about to.
  const std::set<HostId>& hosts() const { return router_.hosts(); }

  /// Gives the order to the hosts that the action is for.
  void route(const control::Action& action, const Order& order);
  void order(HostId host, const Order& order);
  void order_all(const Order& order);
  /// Like `order`, but safe within a handler: the order goes out at the loop's next turn. It is dropped if
  /// the host is lost.
  void answer(HostId host, const Order& order);
  /// Has all agents record changes to files. Each agent that starts later gets this as its first order, until
  /// `dismiss_others`.
  void record_files(const undo::Recording& order);
  bool is_lost(HostId host) const {
    return host != home_host && (!remote_.contains(host) || remote_.at(host)->is_lost());
  }
  void end_host(const control::EndHost& order);
  /// Ends a batch of orders. Each remote agent gets its share as one message.
  void flush();

  /// Tells the controller of new hosts, and returns their ids.
  std::vector<HostId> add(const std::vector<HostEntry>& entries);
  /// Starts the hosts' agents ahead of any order, so that the job is not disturbed for a host that cannot be
  /// reached. `outcome` may not call back into this object, except to cancel.
  void start_agents(control::ClientId client, const std::vector<HostId>& hosts, StartOutcome outcome);
  /// Stops waiting for a client's agents, so that its outcome is never called. Returns false if the wait was
  /// over.
  bool cancel_start(control::ClientId client) { return pending_starts_.erase(client) > 0; }

  /// While paused, the other hosts wait for mpiexec however long it is stopped.
  void set_paused(bool is_paused);
  /// Chooses whether a silent host is given up after the short time-out or the long one.
  void use_short_timeout(bool is_short);

  /// Has the other hosts kill their ranks and end. Later orders start new agents.
  void dismiss_others();
  /// Whether all dismissed agents have ended. The agent of a lost host counts as ended once its lease has run
  /// out.
  bool have_others_left();

 private:
  /// What a job needs once it reaches beyond this host.
  struct Network {
    Secret secret = Secret::make();
    std::vector<std::string> addresses;
    std::optional<SecureListener> listener;
    std::optional<FailureDetector> detector;
  };

  /// An agent that has been dismissed, and the node to return to Slurm when it has ended.
  struct Departure {
    std::unique_ptr<RemoteHost> host;
    std::optional<HostEntry> to_give_back;
  };

  struct PendingStart {
    std::set<HostId> awaited;
    StartOutcome outcome;
  };

  void open_network();
  RemoteHost& find_or_start(HostId host);
  Bootstrap make_bootstrap();
  RemoteHost* find(std::uint64_t agent_id);
  void on_connection(std::unique_ptr<SecureChannel> channel, const std::string& first_message);
  FailureDetector::Handlers handlers_for_detector();
  JobNetwork::Handlers handlers_for_network();
  void receive(HostId from, control::Event event);
  void forward(HostId from, control::Event event);
  void receive(HostId from, AgentReport report);
  void answer_address_queries();
  void settle_pending_starts(HostId host, const std::optional<std::string>& failure);
  void remove_departed_hosts();

  SpawnContext spawn_context_;
  LaunchPlan& plan_;
  JobOutput& output_;
  const JobInput& input_;
  Handlers handlers_;
  control::Router router_;
  std::unique_ptr<Network> network_;
  JobNetwork job_network_;
  std::map<control::ClientId, PendingStart> pending_starts_;
  Agent own_;
  NodeAllocator node_allocator_;
  AgentSteps steps_;
  std::optional<TaskHosts> task_hosts_;
  std::map<HostId, std::unique_ptr<RemoteHost>> remote_;
  std::list<Departure> departures_;
  /// Unanswered AskAddress questions: the host that asks, and the host whose address it needs.
  std::set<std::pair<HostId, HostId>> address_queries_;
  /// Answers those questions and flushes orders, outside the handlers.
  Timer follow_up_;
  std::uint64_t last_agent_id_ = 0;
  std::optional<undo::Recording> recording_;
};

}  // namespace ductile::launcher
