#include "launcher/requests/request_server.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error_of.hpp"
#include "base/wire.hpp"
#include "launcher/plan/host_table.hpp"

namespace ductile::launcher {
namespace {

const char* phase_of(control::Checkpoints::State state) {
  constexpr std::array names{"",        "waiting",    "draining",  "parking",
                             "writing", "committing", "restoring", "moving"};
  return names.at(number(state));
}

}  // namespace

RequestServer::RequestServer(EventLoop& loop, const std::string& name, const LaunchPlan& plan,
                             const control::Controller& controller, Agents& agents, EventHandler emit)
    : loop_(loop),
      plan_(plan),
      controller_(controller),
      agents_(agents),
      emit_(std::move(emit)),
      claim_(claim_job_name(name, plan.programs().front().command.front())) {}

void RequestServer::accept() {
  while (os::Descriptor socket = os::accept_locally(claim_.listener)) {
    const auto client = clients_.emplace(clients_.end());
    client->id = control::ClientId{++clients_so_far_};
    client->channel.emplace(loop_, std::move(socket), [this, client] { serve(client); });
  }
}

void RequestServer::serve(std::list<Client>::iterator client) {
  os::Packet packet;
  const os::IoStatus transfer = client->channel->receive(packet);
  if (transfer == os::IoStatus::would_block) {
    return;
  }
  std::optional<ToJob> request;
  if (transfer == os::IoStatus::done) {
    error_of([&] { request = wire::decode<ToJob>(packet.bytes); });
  }
  if (client->awaits_resize && (!request || std::holds_alternative<WithdrawRequest>(*request))) {
    withdraw(*client);
  }
  if (!request) {
    clients_.erase(client);
  } else if (const auto* resize = std::get_if<AskResize>(&*request)) {
    ask_with_hosts(*client, {.request = *resize});
  } else if (const auto* with_hosts = std::get_if<AskWithHosts>(&*request)) {
    ask_with_hosts(*client, *with_hosts);
  } else if (const auto* checkpoint = std::get_if<AskCheckpoint>(&*request)) {
    client->checkpoint_request = {control::CheckpointAsked::Source::command, checkpoint->stops,
                                  number(client->id)};
    emit_(*client->checkpoint_request);
  } else if (std::holds_alternative<AskCheckpoints>(*request)) {
    // The controller is done with a checkpoint that is still being stored.
    const std::string phase = phase_of(controller_.checkpoint_state());
    client->send(CheckpointReport{latest_checkpoint_,
                                  phase.empty() && !checkpoint_folder_.empty() ? "writing" : phase,
                                  checkpoint_folder_});
  } else if (std::holds_alternative<AskNetwork>(*request)) {
    client->send(agents_.report_network());
  } else if (std::holds_alternative<AskSummary>(*request)) {
    client->send(summary());
  } else if (std::holds_alternative<AskShares>(*request)) {
    client->send(survey_.report_shares());
  } else if (std::holds_alternative<AskRanks>(*request) || std::holds_alternative<AskStacks>(*request)) {
    survey_for(client->id, std::holds_alternative<AskStacks>(*request));
  }
}

void RequestServer::ask_with_hosts(Client& client, const AskWithHosts& request) {
  client.awaits_resize = true;
  if (request.nodes == 0) {
    return add_hosts(client.id, request, request.hosts);
  }
  const auto take = [this, id = client.id, request](std::vector<HostEntry> nodes,
                                                    const std::string& failure) {
    nodes.insert(nodes.end(), request.hosts.begin(), request.hosts.end());
    failure.empty() ? add_hosts(id, request, nodes) : answer({id, failure});
  };
  if (const auto error =
          error_of([&] { agents_.node_allocator().request(client.id, request.nodes, take); })) {
    answer({client.id, error->what()});
  }
}

void RequestServer::add_hosts(control::ClientId client, const AskWithHosts& request,
                              const std::vector<HostEntry>& hosts) {
  const std::vector<HostId> added = agents_.add(hosts);
  for (std::size_t index = 0; index < added.size(); ++index) {
    // A node that the allocation held before the request is not given back, whatever comes of the request.
    const bool was_held =
        hosts[index].slurm_job.empty() && !plan_.hosts[number(added[index])].slurm_job.empty();
    if (!was_held) {
      added_hosts_.emplace(client, added[index]);
    }
  }
  agents_.start_agents(client, added,
                       [this, client, request, added](const std::optional<std::string>& failure) {
                         failure ? answer({client, *failure}) : pass_on(client, request, added);
                       });
}

void RequestServer::pass_on(control::ClientId client, const AskWithHosts& request,
                            const std::vector<HostId>& added) {
  if (const auto* resize = std::get_if<AskResize>(&request.request)) {
    emit_(control::ResizeAsked{client, resize->size, resize->is_forced, added});
  } else if (const auto host = find_host_entry(std::get<std::string>(request.request), plan_.hosts)) {
    emit_(control::EvacuationAsked{client, *host});
  } else {
    answer({client, "it does not use that host"});
  }
}

void RequestServer::withdraw(Client& client) {
  if (agents_.node_allocator().cancel(client.id)) {
    answer({client.id, "Slurm has not given the nodes, and the request was withdrawn"});
  } else if (agents_.cancel_start(client.id)) {
    answer({client.id, "the new hosts have not answered, and the request was withdrawn"});
  } else {
    emit_(control::ResizeWithdrawn{client.id});
  }
}

void RequestServer::answer(const control::ResizeOver& result) {
  while (const auto added = added_hosts_.extract(result.client)) {
    emit_(control::HostUnwanted{added.mapped()});
  }
  const auto client = std::ranges::find(clients_, result.client, &Client::id);
  if (client != clients_.end() && std::exchange(client->awaits_resize, false)) {
    client->send(ResizeResult{result.obstacle});
  }
}

void RequestServer::answer(control::ClientId asker, const CheckpointResult& result) {
  const auto client = std::ranges::find(clients_, asker, &Client::id);
  if (client != clients_.end() && std::exchange(client->checkpoint_request, std::nullopt)) {
    client->send(result);
  }
}

void RequestServer::repeat_requests(const std::string& cause) {
  for (const Client& client : clients_) {
    if (client.checkpoint_request) {
      emit_(*client.checkpoint_request);
    }
    agents_.node_allocator().cancel(client.id);
    agents_.cancel_start(client.id);
    answer({client.id, cause + "; it has returned to a checkpoint"});
  }
}

void RequestServer::survey_for(control::ClientId asker, bool with_stacks) {
  survey_.ask(with_stacks, [this, asker, with_stacks] {
    const auto client = std::ranges::find(clients_, asker, &Client::id);
    if (client == clients_.end()) {
      return;
    }
    const auto send = [&](const auto& report) { client->send(report); };
    if (with_stacks) {
      std::ranges::for_each(survey_.report_stacks(), send);
      send(StackReport{});
    } else {
      send(summary());
      std::ranges::for_each(survey_.report_ranks(), send);
    }
  });
}

JobSummary RequestServer::summary() const {
  return {.name = claim_.name,
          .program = plan_.programs().front().command.front(),
          .pid = ::getpid(),
          .size = survey_.listed().size(),
          .epoch = controller_.epoch(),
          .nanoseconds = os::now() - started_};
}

}  // namespace ductile::launcher
