#include "control/routing/router.hpp"

#include "base/overloaded.hpp"

namespace ductile::control {

void Router::send_to_host_of(ProcessId process, FunctionRef<void(HostId)> send) const {
  const auto seat = seats_.find(process);
  // The agent of mpiexec's host also speaks to the processes of other jobs.
  send(seat != seats_.end() ? seat->second.first : home_host);
}

void Router::unseat(ProcessId process) {
  if (const auto seat = seats_.extract(process)) {
    by_host_.erase({seat.mapped().first, process});
  }
}

void Router::close(HostId host) {
  for (auto seat = by_host_.lower_bound({host, {}}); seat != by_host_.end() && seat->first == host;
       seat = by_host_.erase(seat)) {
    seats_.erase(seat->second);
  }
  if (host != home_host) {
    hosts_.erase(host);
  }
}

void Router::route(const Action& action, FunctionRef<void(HostId)> send) {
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
      [&](const Revive& order) { open_and_send(order.host); },
      [&](const EndHost& order) { close(order.host); },
      [](const auto&) {},
  };
  std::visit(address, action);
}

bool Router::admit(HostId from, const Event& event) {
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

}  // namespace ductile::control
