#pragma once

#include <list>
#include <optional>
#include <string>

#include "control/controller.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/requests/job_socket.hpp"
#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

/// Holds the job's name, and serves the `ductile` command.
class RequestServer : Pinned {
 public:
  /// `name` may be empty, to have one made.
  RequestServer(EventLoop& loop, const std::string& name, const LaunchPlan& plan,
                const control::Controller& controller, Agents& agents, EventHandler emit);

  const std::string& job_name() const { return claim_.name; }
  void answer(const control::ResizeOver& result);
  void answer(control::ClientId asker, const CheckpointResult& result);

  void note_checkpoint(const std::optional<CheckpointSummary>& latest) { latest_checkpoint_ = latest; }
  void note_checkpoint_folder(const std::string& folder) { checkpoint_folder_ = folder; }

  /// The job has a new controller, which has not heard what the clients are waiting for.
  void repeat_requests(const std::string& cause);
  void hear(HostId host, RankStatuses statuses);

 private:
  struct Client {
    std::optional<PacketChannel> channel;
    control::ClientId id{};
    bool awaits_ranks = false;
    bool awaits_resize = false;
    std::optional<control::CheckpointAsked> wish;
  };

  void accept();
  void serve(std::list<Client>::iterator client);
  void ask_ranks();
  void ask_with_hosts(Client& client, const AskWithHosts& request);
  void add_hosts(control::ClientId client, const AskWithHosts& request, const std::vector<HostEntry>& hosts);
  void pass_on(control::ClientId client, const AskWithHosts& request, const std::vector<HostId>& added);
  void withdraw(Client& client);
  /// Answers the clients that wait, with what the ranks have said by now.
  void report_ranks();
  /// All but those that have been let go, in the order of their arrival.
  ProcessSet listed() const;
  JobSummary summary() const;
  RankReport report_on(ProcessId process, const ProcessSet& ranks) const;

  EventLoop& loop_;
  const LaunchPlan& plan_;
  const control::Controller& controller_;
  Agents& agents_;
  EventHandler emit_;
  os::Nanoseconds started_ = os::now();
  ClaimedName claim_;
  DescriptorWatch listener_watch_;
  Timer deadline_;
  std::list<Client> clients_;
  /// Those that were added for a request that has not been answered yet.
  std::multimap<control::ClientId, HostId> added_hosts_;
  std::set<HostId> unanswered_;
  std::map<ProcessId, RankStatus> statuses_;
  /// A saved controller may remember the clients of an earlier launcher.
  std::uint64_t clients_so_far_ = os::now();
  std::optional<CheckpointSummary> latest_checkpoint_;
  std::string checkpoint_folder_;
};

}  // namespace ductile::launcher
