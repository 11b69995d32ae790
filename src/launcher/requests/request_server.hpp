#pragma once

#include <list>
#include <optional>
#include <string>

#include "control/controller.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/requests/job_socket.hpp"
#include "launcher/requests/messages.hpp"
#include "launcher/requests/rank_survey.hpp"

namespace ductile::launcher {

/// Serves the `ductile` command in a running job: status, resizes, evacuations and checkpoints. Its socket
/// holds the job's name.
class RequestServer : Pinned {
 public:
  /// If `name` is empty, the job is named after its program.
  RequestServer(EventLoop& loop, const std::string& name, const LaunchPlan& plan,
                const control::Controller& controller, Agents& agents, EventHandler emit);

  const std::string& job_name() const { return claim_.name; }
  void answer(const control::ResizeOver& result);
  void answer(control::ClientId asker, const CheckpointResult& result);

  void note_checkpoint(const std::optional<CheckpointSummary>& latest) { latest_checkpoint_ = latest; }
  /// The folder of the checkpoint that is being made, or none.
  void note_checkpoint_folder(const std::string& folder) { checkpoint_folder_ = folder; }

  /// The job has returned to a checkpoint, and its new controller knows nothing of the waiting clients.
  /// Requests for a checkpoint are made again, and resizes fail with `cause`.
  void repeat_requests(const std::string& cause);

  RankSurvey& survey() { return survey_; }
  JobSummary summary() const;

 private:
  struct Client {
    std::optional<PacketChannel> channel;
    control::ClientId id{};
    bool awaits_resize = false;
    std::optional<control::CheckpointAsked> checkpoint_request;

    void send(const FromJob& answer) { channel->send(wire::encode(answer)); }
  };

  void accept();
  void serve(std::list<Client>::iterator client);
  void survey_for(control::ClientId asker, bool with_stacks);
  void ask_with_hosts(Client& client, const AskWithHosts& request);
  void add_hosts(control::ClientId client, const AskWithHosts& request, const std::vector<HostEntry>& hosts);
  void pass_on(control::ClientId client, const AskWithHosts& request, const std::vector<HostId>& added);
  void withdraw(Client& client);

  EventLoop& loop_;
  const LaunchPlan& plan_;
  const control::Controller& controller_;
  Agents& agents_;
  EventHandler emit_;
  os::Nanoseconds started_ = os::now();
  ClaimedName claim_;
  DescriptorWatch listener_watch_{loop_, claim_.listener.get(), [this] { accept(); }};
  RankSurvey survey_{loop_, controller_, agents_};
  std::list<Client> clients_;
  /// The hosts that were added for a request that has not been answered yet.
  std::multimap<control::ClientId, HostId> added_hosts_;
  /// Ids start from the clock, since a restored controller may remember the clients of an earlier launcher.
  std::uint64_t clients_so_far_ = os::now();
  std::optional<CheckpointSummary> latest_checkpoint_;
  std::string checkpoint_folder_;
};

}  // namespace ductile::launcher
