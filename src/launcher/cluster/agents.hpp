#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "control/routing/router.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cluster/failure_detector.hpp"
#include "launcher/cluster/remote_host.hpp"
#include "launcher/input/job_input.hpp"
#include "launcher/network/secure_listener.hpp"
#include "launcher/plan/launch_plan.hpp"
#include "launcher/slurm/node_allocator.hpp"

namespace ductile::launcher {

/// All of a job's agents, as mpiexec sees them: its own, and one on each other host from when that is first
/// needed. Until then mpiexec listens on no TCP port.
class Agents : Pinned {
 public:
  /// Neither may call back into this object.
  struct Handlers {
    EventHandler emit;
    std::function<void(HostId, AgentReport)> report;
  };

  using SummonsOutcome = std::function<void(const std::optional<std::string>&)>;

  Agents(const SpawnContext& spawn_context, LaunchPlan& plan, JobOutput& output, const JobInput& input,
         Handlers handlers);

  Agent& own() { return own_; }
  NodeAllocator& node_allocator() { return node_allocator_; }
  /// Those that have an agent, or are about to.
  const std::set<HostId>& hosts() const { return router_.hosts(); }

  /// Gives the order to the hosts that the action is for.
  void route(const control::Action& action, const Order& order);
  void order(HostId host, const Order& order);
  void order_all(const Order& order);
  /// For a handler: the order goes out at the loop's next turn, unless the host has gone.
  void answer(HostId host, const Order& order);
  /// It goes to all, and first of all to each agent that is started later, until `dismiss_others`.
  void record_files(const undo::Recording& order);
  bool is_lost(HostId host) const {
    return host != home_host && (!remote_.contains(host) || remote_.at(host)->is_lost());
  }
  void end_host(const control::EndHost& order);
  /// The orders so far belong together. Each other host gets its own as one message.
  void flush();
  /// How often ranks have been told anything.
  std::uint64_t messages_told() const { return messages_told_; }

  /// Has the controller hear of these hosts, and returns their ids.
  std::vector<HostId> add(const std::vector<HostEntry>& entries);
  /// Starts their agents ahead of any order, so that the job is not disturbed for a host that cannot be had.
  /// `outcome` gets the reason for that, or nothing once all are ready. It may not call back into this
  /// object, except to cancel.
  void summon(control::ClientId client, const std::vector<HostId>& hosts, SummonsOutcome outcome);
  /// It returns false if the client no longer waits for agents. Else its outcome is never called.
  bool cancel_summons(control::ClientId client) { return summonses_.erase(client) > 0; }

  /// While the launcher is stopped, the other hosts wait for it.
  void set_paused(bool is_paused);
  /// Whether a silent host is given up after the shortest time-out.
  void use_short_timeout(bool is_short);

  /// Has the other hosts kill their ranks and end. Later orders start new agents.
  void dismiss_others();
  /// A host that was given up has left when its lease has ended.
  bool have_others_left();

 private:
  /// What a job needs once it reaches beyond this host.
  struct Network {
    Secret secret = Secret::make();
    std::vector<std::string> addresses;
    std::optional<SecureListener> listener;
    std::optional<FailureDetector> watch;
  };

  struct Departure {
    std::unique_ptr<RemoteHost> host;
    std::optional<HostEntry> to_give_back;
  };

  struct Summons {
    std::set<HostId> awaited;
    SummonsOutcome outcome;
  };

  void open_network();
  RemoteHost& reach(HostId host);
  RemoteHost* find(std::uint64_t ticket);
  void admit(std::unique_ptr<SecureChannel> channel, const std::string& first_message);
  FailureDetector::Handlers handlers_for_watch();
  void hear(HostId from, control::Event event);
  void pass_on(HostId from, control::Event event);
  void hear(HostId from, AgentReport report);
  void answer_seekers();
  void settle_summonses(HostId host, const std::optional<std::string>& failure);
  void remove_departed_hosts();

  SpawnContext spawn_context_;
  LaunchPlan& plan_;
  JobOutput& output_;
  const JobInput& input_;
  Handlers handlers_;
  control::Router router_;
  std::unique_ptr<Network> network_;
  std::map<control::ClientId, Summons> summonses_;
  Agent own_;
  NodeAllocator node_allocator_;
  std::map<HostId, std::unique_ptr<RemoteHost>> remote_;
  std::list<Departure> departures_;
  /// Who waits to hear where which agent listens.
  std::set<std::pair<HostId, HostId>> seekers_;
  Timer errands_;
  std::uint64_t tickets_ = 0;
  std::uint64_t messages_told_ = 0;
  std::optional<undo::Recording> recording_;
};

}  // namespace ductile::launcher
