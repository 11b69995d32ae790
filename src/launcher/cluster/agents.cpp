#include "launcher/cluster/agents.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "launcher/plan/host_table.hpp"

namespace ductile::launcher {

Agents::Agents(const SpawnContext& spawn_context, LaunchPlan& plan, JobOutput& output, const JobInput& input,
               Handlers handlers)
    : spawn_context_(spawn_context),
      plan_(plan),
      output_(output),
      input_(input),
      handlers_(std::move(handlers)),
      own_(spawn_context, plan.resolver, std::move(plan.sockets), output.pipes(),
           {[this](control::Event event) { hear(home_host, std::move(event)); },
            [this](AgentReport report) { hear(home_host, std::move(report)); },
            [this] { return input_.share(); }}),
      node_allocator_(spawn_context, [&output](const std::string& line) { output.report(line); }),
      errands_(spawn_context.loop, [this] {
        answer_seekers();
        flush();
      }) {}

void Agents::hear(HostId from, control::Event event) {
  const auto* said = std::get_if<control::Said>(&event);
  if (network_ && said != nullptr && std::holds_alternative<control::Severed>(said->message)) {
    network_->watch->defer_past_stall([this, from, report = *said] { pass_on(from, report); });
  } else {
    pass_on(from, std::move(event));
  }
}

void Agents::pass_on(HostId from, control::Event event) {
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
    settle_summonses(from, failure);
  }
}

void Agents::hear(HostId from, AgentReport report) {
  if (const auto* question = std::get_if<WhereIs>(&report)) {
    seekers_.emplace(from, question->host);
    errands_.start(0);
  } else if (const auto* warning = std::get_if<Unreachable>(&report)) {
    network_->watch->note_unreachable(plan_.hosts.at(number(from)).name,
                                      plan_.hosts.at(number(warning->host)).name, warning->reason);
  } else {
    handlers_.report(from, std::move(report));
  }
}

void Agents::route(const control::Action& action, const Order& order) {
  messages_told_ +=
      std::holds_alternative<control::Tell>(action) || std::holds_alternative<control::TellAll>(action) ? 1
                                                                                                        : 0;
  router_.route(action, [&](HostId host) { this->order(host, order); });
}

void Agents::order(HostId host, const Order& order) {
  router_.open(host);
  host == home_host ? own_.carry_out(order) : reach(host).order(order);
}

void Agents::order_all(const Order& order) {
  for (const HostId host : hosts()) {
    this->order(host, order);
  }
}

void Agents::answer(HostId host, const Order& order) {
  if (!is_lost(host)) {
    this->order(host, order);
    errands_.start(0);
  }
}

void Agents::record_files(const undo::Recording& order) {
  recording_ = order;
  order_all(order);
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
      [this](auto channel, const std::string& message) { admit(std::move(channel), message); });
  network->watch.emplace(spawn_context_.loop, HostTimeouts::from(options.host_timeout), handlers_for_watch());
  own_.join_mesh({home_host, network->secret, chosen,
                  [this] { return network_->watch->heartbeats().timeout(); },
                  [this](Unreachable warning) { hear(home_host, AgentReport(std::move(warning))); }});
  network_ = std::move(network);
}

RemoteHost& Agents::reach(HostId id) {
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
      RemoteHost::Handlers{[this, id](AgentReport report) { hear(id, std::move(report)); },
                           [this, id](control::Event event) { hear(id, std::move(event)); }});
  if (recording_) {
    host->order(*recording_);
  }
  if (const auto error = network_ ? std::nullopt : error_of([this] { open_network(); })) {
    host->lose(error->what());
    return *host;
  }
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("ductile");
  host->start(command_to_start_agent(entry, plan_.network, program),
              {network_->secret, ++tickets_, network_->addresses, network_->listener->port(),
               plan_.network.interface});
  return *host;
}

RemoteHost* Agents::find(std::uint64_t ticket) {
  for (const auto& [id, host] : remote_) {
    if (host->ticket() == ticket) {
      return host.get();
    }
  }
  const auto departure =
      std::ranges::find(departures_, ticket, [](const Departure& left) { return left.host->ticket(); });
  return departure != departures_.end() ? departure->host.get() : nullptr;
}

void Agents::admit(std::unique_ptr<SecureChannel> channel, const std::string& first_message) {
  const Overloaded take{
      [&](const AgentHello& call) {
        if (RemoteHost* host = find(call.ticket)) {
          own_.set_address(own_end_of(channel->socket()).host);
          host->adopt(std::move(channel), call.address);
          errands_.start(0);
        }
      },
      [&](const HeartbeatHello& call) {
        if (RemoteHost* host = find(call.ticket)) {
          channel->send({});
          network_->watch->heartbeats().add(call.ticket, channel->socket().duplicate());
          host->note_heartbeat_connection();
        }
      },
      [&](const PeerHello& call) {
        if (remote_.contains(call.host)) {
          own_.adopt_peer(call.host, std::move(channel));
        }
      },
  };
  std::visit(take, decode_message<ConnectionHello>(first_message));
}

FailureDetector::Handlers Agents::handlers_for_watch() {
  return {[this](std::uint64_t ticket) {
            const RemoteHost* host = find(ticket);
            return host != nullptr ? std::optional(plan_.hosts.at(number(host->id())).name) : std::nullopt;
          },
          [this](std::uint64_t ticket, const std::string& reason) {
            if (RemoteHost* host = find(ticket)) {
              host->lose(reason);
            }
          },
          [this](const std::string& line) { handlers_.report(home_host, control::Report{line}); }};
}

void Agents::answer_seekers() {
  // Whoever asks is told of all, and so seldom asks again.
  std::set<HostId> answered;
  for (const auto& [seeker, sought] : std::exchange(seekers_, {})) {
    const auto host = remote_.find(sought);
    if (!hosts().contains(seeker)) {
      continue;
    }
    if (host == remote_.end()) {
      order(seeker, HostGone{sought});
    } else if (host->second->address()) {
      answered.insert(seeker);
    } else {
      seekers_.emplace(seeker, sought);
    }
  }
  Directory directory;
  for (auto host = remote_.begin(); !answered.empty() && host != remote_.end(); ++host) {
    if (const std::optional<TcpAddress>& address = host->second->address()) {
      directory.agents[host->first] = *address;
    }
  }
  for (const HostId seeker : answered) {
    order(seeker, directory);
  }
}

void Agents::end_host(const control::EndHost& order) {
  router_.route(order, [](HostId) {});
  if (order.host == home_host) {
    return;
  }
  const HostEntry& entry = plan_.hosts.at(number(order.host));
  if (order.is_lost) {
    node_allocator_.write_off(entry);
  }
  auto ended = remote_.extract(order.host);
  if (!ended) {
    return order.is_lost ? void() : node_allocator_.give_back(entry);
  }
  order_all(HostGone{order.host});
  settle_summonses(order.host, fmt::format("the host {} has been given back meanwhile", entry.name));
  std::erase_if(seekers_, [&](const auto& pair) { return pair.second == order.host; });
  ended.mapped()->dismiss();
  if (!order.is_lost) {
    departures_.push_back({std::move(ended.mapped()), entry});
  } else if (network_) {
    network_->watch->heartbeats().remove(ended.mapped()->ticket());
  }
}

void Agents::remove_departed_hosts() {
  std::erase_if(departures_, [this](const Departure& departure) {
    if (!departure.host->has_left()) {
      return false;
    }
    if (network_) {
      network_->watch->heartbeats().remove(departure.host->ticket());
    }
    if (departure.to_give_back && !remote_.contains(departure.host->id())) {
      node_allocator_.give_back(*departure.to_give_back);
    }
    return true;
  });
  if (!departures_.empty()) {
    errands_.start(5 * os::millisecond);
  }
}

std::vector<HostId> Agents::add(const std::vector<HostEntry>& entries) {
  std::vector<HostId> ids;
  for (const HostEntry& named : entries) {
    const HostId id = ids.emplace_back(enrol_host(node_allocator_.claim(named), plan_.hosts));
    const HostEntry& entry = plan_.hosts[number(id)];
    handlers_.emit(control::HostAdded{id, describe_host(id, entry, entry.slots.value_or(1))});
  }
  return ids;
}

void Agents::summon(control::ClientId client, const std::vector<HostId>& hosts, SummonsOutcome outcome) {
  std::set<HostId> awaited;
  for (const HostId host : hosts) {
    if (host != home_host && !(remote_.contains(host) && remote_[host]->address())) {
      awaited.insert(host);
    }
  }
  if (awaited.empty()) {
    return outcome(std::nullopt);
  }
  summonses_[client] = {awaited, std::move(outcome)};
  for (const HostId host : awaited) {
    reach(host);
  }
}

void Agents::settle_summonses(HostId host, const std::optional<std::string>& failure) {
  std::vector<SummonsOutcome> due;
  for (auto summons = summonses_.begin(); summons != summonses_.end();) {
    auto& [awaited, outcome] = summons->second;
    if (awaited.erase(host) > 0 && (failure || awaited.empty())) {
      due.push_back(std::move(outcome));
      summons = summonses_.erase(summons);
    } else {
      ++summons;
    }
  }
  for (const SummonsOutcome& outcome : due) {
    outcome(failure);
  }
}

void Agents::set_paused(bool is_paused) {
  if (network_) {
    network_->watch->heartbeats().set_paused(is_paused);
  }
}

void Agents::use_short_timeout(bool is_short) {
  if (network_) {
    network_->watch->use_short_timeout(is_short);
  }
}

void Agents::dismiss_others() {
  if (network_) {
    network_->watch->use_short_timeout(true);
    network_->watch->drop_deferred();
  }
  for (auto& [id, host] : std::exchange(remote_, {})) {
    host->dismiss();
    own_.carry_out(HostGone{id});
    departures_.push_back({std::move(host)});
  }
  seekers_.clear();
  recording_.reset();
  router_ = {};
}

bool Agents::have_others_left() {
  remove_departed_hosts();
  if (network_ && os::now() < network_->watch->heartbeats().end_of_abandoned_leases()) {
    errands_.start(5 * os::millisecond);
    return false;
  }
  return departures_.empty();
}

}  // namespace ductile::launcher
