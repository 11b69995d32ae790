#include "control/cluster/launcher.hpp"

#include <gtest/gtest.h>

#include "base/overloaded.hpp"
#include "control/membership/placement.hpp"
#include "control/simulator/encoded.hpp"

namespace ductile::control::simulated {

void Launcher::start(JobPlan plan) {
  plan_ = std::move(plan);
  restart(plan_.hosts);
}

void Launcher::restart(const std::vector<Host>& hosts) {
  for (const auto& agent : all_started_) {
    agent->crash();
  }
  agents_.clear();
  fenced_.clear();
  pending_.clear();
  events_.clear();
  alarms_.clear();
  status_.reset();
  router_ = {};
  storage_.abandon();
  witness_.note_restart();
  open(home_host);
  if (const std::optional<Checkpoint>& checkpoint = storage_.latest()) {
    controller_ = Controller(checkpoint->controller);
    time_spent_ -= os::now();
    const Actions actions = controller_.restart(hosts, plan_.limits, checkpoint->bundles);
    time_spent_ += os::now();
    perform(actions);
    std::ranges::for_each(checkpoint->alarms, [this](const Alarm& alarm) { set_alarm(alarm); });
  } else {
    controller_ = Controller(reseat({hosts, plan_.seats, plan_.limits}));
    perform(controller_.start());
  }
  handle_events();
}

void Launcher::return_to_checkpoint(const ReturnToCheckpoint& order) {
  std::vector<Host> hosts = controller_.plan().hosts;
  for (Host& host : hosts) {
    host.state = host.state == Host::State::gone ? host.state : Host::State::spare;
  }
  if (std::ranges::any_of(hosts, &Host::is_usable)) {
    restart(hosts);
  } else {
    perform({Report{"giving up, because no host is left"}, Finish{order.status}});
  }
}

void Launcher::deliver(Event event) {
  emit(std::move(event));
  handle_events();
}

void Launcher::lose(const Agent& agent, bool was_reached) {
  if (agent_of(agent.host()) == &agent) {
    fenced_[agent.host()] = agents_.extract(agent.host()).mapped();
    deliver(HostLost{agent.host(), "it is silent", was_reached});
  }
}

void Launcher::wake_all() {
  for (const auto& [host, agent] : agents_) {
    for (const auto& [id, process] : agent->processes()) {
      process->wake();
    }
  }
}

void Launcher::hear(const Agent& agent, const FromAgent& message) {
  const HostId host = agent.host();
  if (agent_of(host) != &agent) {
    // A real agent's connection is closed by now. The router must not need that.
    for (const Event& event : fenced_[host] == &agent && !status_ ? message.events : std::vector<Event>()) {
      witness_.note_late_event();
      EXPECT_FALSE(subject_of(event) && router_.admit(host, event)) << "a fenced host is heard";
    }
    return;
  }
  witness_.note_message(message);
  if (message.saved) {
    storage_.note_saved(host, *message.saved);
  }
  time_spent_ -= os::now();
  for (const Event& event : message.events) {
    if (router_.admit(host, event)) {
      emit(event);
    }
  }
  time_spent_ += os::now();
  handle_events();
}

void Launcher::handle_events() {
  while (!events_.empty() && !status_) {
    const Event event = std::move(events_.front());
    events_.pop_front();
    witness_.note_event(event);
    time_spent_ -= os::now();
    const Actions actions = controller_.handle(event);
    time_spent_ += os::now();
    perform(actions);
  }
  for (auto& [host, orders] : std::exchange(pending_, {})) {
    if (Agent* agent = agent_of(host)) {
      agent->send(std::move(orders));
    }
  }
}

void Launcher::perform(const Actions& actions) {
  witness_.note_actions(actions);
  const Overloaded perform_one{
      [this](const Alarm& alarm) { set_alarm(alarm); },
      [this](const EndHost& order) { end_host(order); },
      [this](const StorageOrder& order) { storage_.carry_out(order); },
      [this](const ReturnToCheckpoint& order) { return_to_checkpoint(order); },
      [this](const Finish& order) { status_ = order.status; },
      [](const auto&) {},
  };
  for (const Action& action : actions) {
    EXPECT_FALSE(status_) << "an action follows the last";
    route(action);
    std::visit(perform_one, action);
  }
}

void Launcher::route(const Action& action) {
  if (std::holds_alternative<Tell>(action) || std::holds_alternative<TellAll>(action)) {
    storage_.note_telling();
  }
  std::vector<HostId> hosts;
  time_spent_ -= os::now();
  router_.route(action, [&](HostId host) { hosts.push_back(host); });
  time_spent_ += os::now();
  for (const HostId host : hosts) {
    // An agent that has just been given up gets its orders until EndHost.
    if (!agents_.contains(host) &&
        (!fenced_.contains(host) || controller_.plan().hosts[number(host)].is_usable())) {
      open(host);
    }
    order(host, {action});
  }
}

void Launcher::open(HostId host) {
  fenced_.erase(host);
  Agent* agent = agents_[host] = all_started_.emplace_back(std::make_unique<Agent>(*this, host)).get();
  if (host != home_host && timeline_.has_mishap(40)) {
    agent->crash();
    timeline_.after(timeline_.delay() * 8, [this, agent] { lose(*agent, false); });
  }
}

void Launcher::end_host(const EndHost& order) {
  storage_.forget(order.host);
  if (order.host == home_host) {
    return;
  }
  pending_.erase(order.host);
  if (const auto entry = agents_.extract(order.host); entry && order.is_lost) {
    fenced_[order.host] = entry.mapped();
  } else if (entry) {
    entry.mapped()->crash();
  }
}

void Launcher::set_alarm(const Alarm& alarm) {
  alarms_[++alarms_set_] = alarm;
  timeline_.after(alarm.nanoseconds, [this, id = alarms_set_] {
    if (const auto entry = alarms_.extract(id)) {
      deliver(entry.mapped());
    }
  });
}

std::vector<Alarm> Launcher::alarms() const {
  std::vector<Alarm> alarms;
  for (const auto& [id, alarm] : alarms_) {
    alarms.push_back(alarm);
  }
  return alarms;
}

ControllerSnapshot Launcher::take_snapshot() {
  witness_.note_snapshot();
  return timeline_.has_mishap(4) ? through_wire(controller_.snapshot()) : controller_.snapshot();
}

}  // namespace ductile::control::simulated
