#include "launcher/cluster/agents.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "launcher/cluster/start_command.hpp"
#include "launcher/plan/host_table.hpp"
#include "launcher/process/own_process.hpp"

namespace ductile::launcher {

Agents::Agents(const SpawnContext& spawn_context, LaunchPlan& plan, JobOutput& output, const JobInput& input,
               Handlers handlers)
    : spawn_context_(spawn_context),
      plan_(plan),
      output_(output),
      input_(input),
      handlers_(std::move(handlers)),
      job_network_({plan.network.interface, plan.network.provider, plan.network.endpoint_kind},
                   handlers_for_network()),
      own_(spawn_context, plan.resolver, std::move(plan.sockets), output.pipes(),
           {[this](control::Event event) { receive(home_host, std::move(event)); },
            [this](AgentReport report) { receive(home_host, std::move(report)); },
            [this] { return input_.share(); }}),
      node_allocator_(spawn_context, [&output](const std::string& line) { output.report(line); }),
      steps_(spawn_context, plan.network.starter,
             {[this](HostId host) { return remote_.contains(host) ? remote_[host].get() : nullptr; },
              [this] { return make_bootstrap(); }}),
      follow_up_(spawn_context.loop, [this] {
        answer_address_queries();
        flush();
      }) {
  if (plan.tasks) {
    task_hosts_.emplace(spawn_context.loop, *plan.tasks,
                        [this](std::uint64_t agent_id) { return find(agent_id); });
  }
}

void Agents::receive(HostId from, control::Event event) {
  const auto* said = std::get_if<control::Said>(&event);
  if (network_ && said != nullptr && std::holds_alternative<control::Severed>(said->message)) {
    network_->detector->defer_past_stall([this, from, report = *said] { forward(from, report); });
  } else if (const auto* fallback =
                 said != nullptr ? std::get_if<control::FellBack>(&said->message) : nullptr) {
    job_network_.note_fallback(from, fallback->reason);
  } else {
    forward(from, std::move(event));
  }
}

void Agents::forward(HostId from, control::Event event) {
  const auto* loss = std::get_if<control::HostLost>(&event);
  const auto failure = loss != nullptr
                           ? std::optional(fmt::format("cannot start on the host {}: {}",
                                                       plan_.hosts.at(number(from)).name, loss->reason))
                           : std::nullopt;
  const bool settles = failure || std::holds_alternative<control::HostReady>(event);
  if (router_.admit(from, event)) {
    handlers_.emit(std::move(event));
  }
  if (settles) {
    settle_pending_starts(from, failure);
  }
}

void Agents::receive(HostId from, AgentReport report) {
  if (const auto* question = std::get_if<AskAddress>(&report)) {
    address_queries_.emplace(from, question->host);
    follow_up_.start(0);
  } else if (const auto* warning = std::get_if<Unreachable>(&report)) {
    network_->detector->note_unreachable(plan_.hosts.at(number(from)).name,
                                         plan_.hosts.at(number(warning->host)).name, warning->reason);
  } else if (auto* networks = std::get_if<HostNetworks>(&report)) {
    job_network_.hear(from, std::move(*networks));
    follow_up_.start(0);
  } else {
    handlers_.report(from, std::move(report));
  }
}

void Agents::route(const control::Action& action, const Order& order) {
  router_.route(action, [&](HostId host) { this->order(host, order); });
  if (const auto* start = std::get_if<control::Start>(&action)) {
    job_network_.note_ranks_on(start->host);
  }
}

void Agents::order(HostId host, const Order& order) {
  router_.open(host);
  host == home_host ? own_.carry_out(order) : find_or_start(host).order(order);
}

void Agents::order_all(const Order& order) {
  for (const HostId host : hosts()) {
    this->order(host, order);
  }
}

void Agents::answer(HostId host, const Order& order) {
  if (!is_lost(host)) {
    this->order(host, order);
    follow_up_.start(0);
  }
}

void Agents::record_files(const undo::Recording& order) {
  recording_ = order;
  own_.carry_out(order);
  // An agent of `start_agents` is not yet among the router's hosts, and may get ranks before the next order.
  for (const auto& [id, host] : remote_) {
    host->order(order);
  }
}

void Agents::flush() {
  own_.end_batch();
  for (const auto& [id, host] : remote_) {
    host->flush();
  }
  remove_departed_hosts();
}

void Agents::open_network() {
  auto network = std::make_unique<Network>();
  const NetworkOptions& options = plan_.network;
  network->addresses = addresses_of_interface(options.interface);
  const std::string chosen = options.interface.empty() ? "" : network->addresses.front();
  network->listener.emplace(
      spawn_context_.loop, chosen, network->secret,
      [this](auto channel, const std::string& message) { on_connection(std::move(channel), message); });
  network->detector.emplace(spawn_context_.loop, HostTimeouts::from(options.host_timeout),
                            handlers_for_detector());
  own_.join_mesh({home_host, network->secret, chosen,
                  [this] { return network_->detector->heartbeats().timeout(); },
                  [this](Unreachable warning) { receive(home_host, AgentReport(std::move(warning))); }});
  network_ = std::move(network);
  job_network_.begin();
}

RemoteHost& Agents::find_or_start(HostId id) {
  std::unique_ptr<RemoteHost>& host = remote_[id];
  if (host) {
    return *host;
  }
  const HostEntry& entry = plan_.hosts.at(number(id));
  AgentSetup setup{plan_.resolver.plan(), HostTimeouts::from(plan_.network.host_timeout),
                   plan_.job.limits.grace_period, plan_.checkpoint_signal};
  setup.plan.host = id;
  setup.plan.host_name = entry.name;
  setup.input_file = input_.is_streamed() ? std::nullopt : describe_input_file(STDIN_FILENO);
  setup.has_input = !input_.is_empty();
  host = std::make_unique<RemoteHost>(
      spawn_context_, output_, std::move(setup),
      RemoteHost::Handlers{[this, id](AgentReport report) { receive(id, std::move(report)); },
                           [this, id](control::Event event) { receive(id, std::move(event)); }});
  if (recording_) {
    host->order(*recording_);
  }
  if (const auto error = network_ ? std::nullopt : error_of([this] { open_network(); })) {
    host->lose(error->what());
    return *host;
  }
  // The host may have been given back a moment ago, and added again.
  node_allocator_.claim(entry);
  if (task_hosts_ && task_hosts_->has(entry.name)) {
    task_hosts_->start(*host, entry.name, make_bootstrap());
  } else if (is_started_by_srun(entry, plan_.network)) {
    steps_.request(id, entry);
  } else {
    host->start(ssh_command(entry, plan_.network, path_of_ductile()), make_bootstrap());
  }
  return *host;
}

Bootstrap Agents::make_bootstrap() {
  return {network_->secret, ++last_agent_id_, network_->addresses, network_->listener->port(),
          plan_.network.interface};
}

RemoteHost* Agents::find(std::uint64_t agent_id) {
  for (const auto& [id, host] : remote_) {
    if (host->agent_id() == agent_id) {
      return host.get();
    }
  }
  const auto departure =
      std::ranges::find(departures_, agent_id, [](const Departure& left) { return left.host->agent_id(); });
  return departure != departures_.end() ? departure->host.get() : nullptr;
}

void Agents::on_connection(std::unique_ptr<SecureChannel> channel, const std::string& first_message) {
  const Overloaded take{
      [&](const AgentHello& hello) {
        if (RemoteHost* host = find(hello.agent_id)) {
          own_.set_address(own_end_of(channel->socket()).host);
          host->adopt(std::move(channel), hello.address);
          follow_up_.start(0);
        }
      },
      [&](const HeartbeatHello& hello) {
        if (RemoteHost* host = find(hello.agent_id)) {
          channel->send({});
          network_->detector->heartbeats().add(hello.agent_id, channel->socket().duplicate());
          host->note_heartbeat_connection();
        }
      },
      [&](const PeerHello& hello) {
        if (remote_.contains(hello.host)) {
          own_.adopt_peer(hello.host, std::move(channel));
        }
      },
  };
  std::visit(take, decode_message<ConnectionHello>(first_message));
}

FailureDetector::Handlers Agents::handlers_for_detector() {
  return {[this](std::uint64_t agent_id) {
            const RemoteHost* host = find(agent_id);
            return host != nullptr ? std::optional(plan_.hosts.at(number(host->id())).name) : std::nullopt;
          },
          [this](std::uint64_t agent_id, const std::string& reason) {
            if (RemoteHost* host = find(agent_id)) {
              host->lose(reason);
            }
          },
          [this](const std::string& line) { handlers_.report(home_host, control::Report{line}); }};
}

JobNetwork::Handlers Agents::handlers_for_network() {
  return {[this](HostId host, const Order& given) {
            if (!is_lost(host)) {
              order(host, given);
            }
          },
          [this](HostId host) { return plan_.hosts.at(number(host)).name; },
          [this](const std::string& line) { handlers_.report(home_host, control::Report{line}); },
          [this](const std::string& reason) { handlers_.emit(control::Broken{.reason = reason}); }};
}

void Agents::answer_address_queries() {
  // An agent that asks for one address gets those of the next hosts too, and so asks less often.
  constexpr std::size_t addresses_per_query = 32;
  std::map<HostId, AgentAddresses> answers;
  for (const auto& [asker, sought] : std::exchange(address_queries_, {})) {
    auto host = remote_.find(sought);
    if (!hosts().contains(asker)) {
      continue;
    }
    if (host == remote_.end()) {
      order(asker, HostGone{sought});
    } else if (!host->second->address()) {
      address_queries_.emplace(asker, sought);
      continue;
    }
    for (std::size_t count = 0; host != remote_.end() && count < addresses_per_query; ++host, ++count) {
      if (const std::optional<TcpAddress>& address = host->second->address()) {
        answers[asker].agents[host->first] = *address;
      }
    }
  }
  for (const auto& [asker, addresses] : answers) {
    order(asker, addresses);
  }
}

void Agents::end_host(const control::EndHost& order) {
  router_.route(order, [](HostId) {});
  job_network_.forget(order.host);
  if (order.host == home_host) {
    return;
  }
  const HostEntry& entry = plan_.hosts.at(number(order.host));
  if (order.is_lost) {
    node_allocator_.give_back_lost(entry);
  }
  auto ended = remote_.extract(order.host);
  if (!ended) {
    if (!order.is_lost) {
      node_allocator_.give_back(entry);
    }
    return;
  }
  order_all(HostGone{order.host});
  settle_pending_starts(order.host, fmt::format("the host {} has been given back meanwhile", entry.name));
  std::erase_if(address_queries_, [&](const auto& pair) { return pair.second == order.host; });
  ended.mapped()->dismiss();
  if (!order.is_lost) {
    departures_.push_back({std::move(ended.mapped()), entry});
  } else if (network_) {
    network_->detector->heartbeats().remove(ended.mapped()->agent_id());
  }
}

void Agents::remove_departed_hosts() {
  std::erase_if(departures_, [this](const Departure& departure) {
    if (!departure.host->has_left()) {
      return false;
    }
    if (network_) {
      network_->detector->heartbeats().remove(departure.host->agent_id());
    }
    if (departure.to_give_back && !remote_.contains(departure.host->id())) {
      node_allocator_.give_back(*departure.to_give_back);
    }
    return true;
  });
  if (!departures_.empty()) {
    follow_up_.start(5 * os::millisecond);
  }
}

std::vector<HostId> Agents::add(const std::vector<HostEntry>& entries) {
  std::vector<HostId> ids;
  for (const HostEntry& named : entries) {
    const HostId id = ids.emplace_back(add_host_entry(node_allocator_.claim(named), plan_.hosts));
    const HostEntry& entry = plan_.hosts[number(id)];
    handlers_.emit(control::HostAdded{id, describe_host(id, entry, entry.slots.value_or(1))});
  }
  return ids;
}

void Agents::start_agents(control::ClientId client, const std::vector<HostId>& hosts, StartOutcome outcome) {
  std::set<HostId> awaited;
  for (const HostId host : hosts) {
    if (host != home_host && !(remote_.contains(host) && remote_[host]->address())) {
      awaited.insert(host);
    }
  }
  if (awaited.empty()) {
    return outcome(std::nullopt);
  }
  pending_starts_[client] = {awaited, std::move(outcome)};
  for (const HostId host : awaited) {
    find_or_start(host);
  }
}

void Agents::settle_pending_starts(HostId host, const std::optional<std::string>& failure) {
  std::vector<StartOutcome> due;
  for (auto pending = pending_starts_.begin(); pending != pending_starts_.end();) {
    auto& [awaited, outcome] = pending->second;
    if (awaited.erase(host) > 0 && (failure || awaited.empty())) {
      due.push_back(std::move(outcome));
      pending = pending_starts_.erase(pending);
    } else {
      ++pending;
    }
  }
  for (const StartOutcome& outcome : due) {
    outcome(failure);
  }
}

void Agents::set_paused(bool is_paused) {
  if (network_) {
    network_->detector->heartbeats().set_paused(is_paused);
  }
}

void Agents::use_short_timeout(bool is_short) {
  if (network_) {
    network_->detector->use_short_timeout(is_short);
  }
}

void Agents::dismiss_others() {
  if (network_) {
    network_->detector->use_short_timeout(true);
    network_->detector->drop_deferred();
  }
  for (auto& [id, host] : std::exchange(remote_, {})) {
    host->dismiss();
    own_.carry_out(HostGone{id});
    departures_.push_back({std::move(host)});
  }
  address_queries_.clear();
  recording_.reset();
  router_ = {};
  job_network_.clear();
  if (network_) {
    job_network_.begin();
  }
}

bool Agents::have_others_left() {
  remove_departed_hosts();
  if (network_ && os::now() < network_->detector->heartbeats().end_of_abandoned_leases()) {
    follow_up_.start(5 * os::millisecond);
    return false;
  }
  return departures_.empty();
}

}  // namespace ductile::launcher
