#pragma once

#include <map>
#include <set>

#include "base/function_ref.hpp"
#include "base/overloaded.hpp"
#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Stands between the controller and the agents, and knows which host has which process.
class Router {
 public:
  /// Calls back with each host whose agent is to carry out the action. Most actions are for none.
  void route(const Action& action, FunctionRef<void(HostId)> send) {
    const auto open_and_send = [&](HostId host) {
      open(host);
      send(host);
    };
    const auto send_to_all = [&] {
      for (const HostId host : hosts_) {
        send(host);
      }
    };
    const Overloaded address{
        [&](const Start& order) {
          job_ = job_of(order.who.process);
          unseat(order.who.process);
          seats_[order.who.process] = {order.host, order.who};
          by_host_.emplace(order.host, order.who.process);
          open_and_send(order.host);
        },
        [&](const Discard& order) {
          send_to_host_of(order.who.process, send);
          unseat(order.who.process);
        },
        [&](const Tell& order) {
          // An agent would make the segment that an answer names, and never be told to scrap it.
          const bool has_ended = job_of(order.process) == job_ && !seats_.contains(order.process);
          if (!has_ended || !std::holds_alternative<Answer>(order.message)) {
            send_to_host_of(order.process, send);
          }
        },
        [&](const TellAll&) { send_to_all(); },
        [&](const SignalAll&) { send_to_all(); },
        [&](const Retire&) { send_to_all(); },
        [&](const Scrap& order) {
          if (hosts_.contains(order.host)) {
            send(order.host);
          }
        },
        [&](const Copy& order) { open_and_send(order.to); },
        [&](const RestoreProcesses& order) { open_and_send(order.host); },
        [&](const EndHost& order) { close(order.host); },
        [](const auto&) {},
    };
    std::visit(address, action);
  }

  /// Whether the controller is to hear an agent's event. A process that has moved is the same incarnation,
  /// and the end of its old self must not count.
  bool admit(HostId from, const Event& event) {
    const std::optional<Incarnation> who = subject_of(event);
    if (!who) {
      return true;
    }
    const auto seat = seats_.find(who->process);
    if (seat == seats_.end() || seat->second != std::pair(from, *who)) {
      return false;
    }
    if (std::holds_alternative<Exited>(event) || std::holds_alternative<Killed>(event)) {
      unseat(who->process);
    }
    return true;
  }

  /// The hosts that have an agent.
  const std::set<HostId>& hosts() const { return hosts_; }
  void open(HostId host) { hosts_.insert(host); }

 private:
  void send_to_host_of(ProcessId process, FunctionRef<void(HostId)> send) const {
    const auto seat = seats_.find(process);
    // The agent of mpiexec's host also speaks to the processes of other jobs.
    send(seat != seats_.end() ? seat->second.first : home_host);
  }

  void unseat(ProcessId process) {
    if (const auto seat = seats_.extract(process)) {
      by_host_.erase({seat.mapped().first, process});
    }
  }

  void close(HostId host) {
    for (auto seat = by_host_.lower_bound({host, {}}); seat != by_host_.end() && seat->first == host;
         seat = by_host_.erase(seat)) {
      seats_.erase(seat->second);
    }
    if (host != home_host) {
      hosts_.erase(host);
    }
  }

  std::set<HostId> hosts_{home_host};
  std::map<ProcessId, std::pair<HostId, Incarnation>> seats_;
  std::set<std::pair<HostId, ProcessId>> by_host_;
  std::optional<JobNumber> job_;
};

}  // namespace ductile::control
