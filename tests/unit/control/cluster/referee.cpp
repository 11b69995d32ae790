#include "control/cluster/referee.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>

#include "base/overloaded.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control::simulated {

void Referee::note_event(const Event& event) {
  if (is_traced_) {
    fmt::print("{}", describe(event));
  }
  expectations_.store.note_event(event, launcher_);
  const Overloaded note{
      [&](const ResizeAsked& request) { clients_.insert(request.client); },
      [&](const EvacuationAsked& request) { clients_.insert(request.client); },
      [&](const CheckpointAsked& request) { requests_.insert(request.client); },
      [&](const Copied& news) { copies_.erase(news.id); },
      [&](const HostLost&) { note_loss(); },
      [](const auto&) {},
  };
  std::visit(note, event);
}

void Referee::note_loss() {
  constexpr std::array states{"lost at work",          "lost before a checkpoint", "lost while draining",
                              "lost while parking",    "lost while writing",       "lost while committing",
                              "lost while restarting", "lost while moving"};
  ++marks_[states.at(number(launcher_.controller().checkpoint_state()))];
  marks_["lost while recovering"] += expectations_.is_recovering ? 1 : 0;
  marks_["lost while resizing"] += clients_.empty() ? 0 : 1;
  marks_["lost while copying"] += copies_.empty() ? 0 : 1;
  copies_.clear();
}

void Referee::note_actions(const Actions& actions) {
  if (is_traced_) {
    fmt::print(" -> {}\n", transcript(actions, true));
  }
  expectations_.store.note_actions(actions, launcher_, marks_);
  for (const Action& action : actions) {
    note_action(action);
  }
  EXPECT_TRUE(gone_hosts_in_use_.empty()) << "a host is used that has gone";
  for (const auto& [host, processes] : std::exchange(still_populated_, {})) {
    EXPECT_EQ(processes, 0) << "a host is given back with its processes";
  }
}

void Referee::note_action(const Action& action) {
  const auto expect_usable = [&](HostId host) {
    if (launcher_.controller().plan().hosts.at(number(host)).state == Host::State::gone) {
      gone_hosts_in_use_.insert(host);
    }
  };
  const Overloaded note{
      [&](const Start& order) {
        expect_usable(order.host);
        // Events that had to wait may add a host again just after it was given back.
        if (const auto given_back = still_populated_.find(order.host); given_back != still_populated_.end()) {
          --given_back->second;
        }
      },
      [&](const Copy& order) {
        expect_usable(order.to);
        copies_.insert(order.id);
      },
      [&](const RestoreProcesses& order) { check_restore(order); },
      [&](const TellAll& order) {
        const bool opens = std::holds_alternative<RegionOpened>(order.message);
        expectations_.is_protected = expectations_.is_protected || opens;
        expectations_.is_recovering =
            std::holds_alternative<RollBack>(order.message) || (expectations_.is_recovering && !opens);
      },
      // A snapshot may still hold the requests that were made of another launcher.
      [&](const ResizeOver& over) { EXPECT_TRUE(clients_.erase(over.client) == 1 || has_restarted_); },
      [&](const CheckpointOver& over) {
        for (const CheckpointAsked& request : over.requests) {
          EXPECT_TRUE(request.source == CheckpointAsked::Source::evacuation ||
                      requests_.erase(request.client) == 1);
        }
      },
      [&](const EndHost& order) {
        gone_hosts_in_use_.erase(order.host);
        if (!order.is_lost) {
          still_populated_[order.host] = launcher_.controller().members().population_of(order.host);
        }
        EXPECT_TRUE(order.is_lost || launcher_.controller().checkpoint_state() != Checkpoints::State::moving)
            << "a host is given back before its processes run elsewhere";
        marks_["host given back"] += order.is_lost ? 0 : 1;
      },
      [&](const Record& record) {
        marks_["evacuated"] += record.event == "evacuated" ? 1 : 0;
        marks_["recovered"] += record.event == "recovered" ? 1 : 0;
        marks_["redundancy rebuilt"] += record.event == "store_redundant" ? 1 : 0;
      },
      [&](const Report& report) { last_report_ = report.text; },
      [](const auto&) {},
  };
  std::visit(note, action);
}

void Referee::check_restore(const RestoreProcesses& order) {
  for (const ProcessSet& bundle : launcher_.storage().latest()->bundles) {
    const ProcessSet part = bundle.within(order.processes);
    EXPECT_TRUE(part.empty() || part == bundle) << "processes that share a window are parted";
    marks_[order.is_move ? "window moved" : "window restarted"] += part.empty() ? 0 : 1;
  }
}

void Referee::note_communicator(const Party& party) {
  EXPECT_TRUE(expectations_.communicators.try_emplace(party.context, party.processes).first->second ==
              party.processes)
      << "one epoch or round has two worlds";
}

void Referee::note_restart() {
  gone_hosts_in_use_.clear();
  has_restarted_ = launcher_.storage().latest().has_value();
  expectations_ = at_checkpoint_;
  expectations_.store.note_restart();
  clients_.clear();
  requests_.clear();
  copies_.clear();
}

void Referee::check_process(const Process& process, HostId host) const {
  const Image& image = process.image();
  const Membership& members = launcher_.controller().members();
  ASSERT_TRUE(process.is_at_rest()) << "process " << number(image.who.process) << " waits for ever, in stage "
                                    << number(image.stage);
  ASSERT_TRUE(members.is_live(image.who) && members[image.who.process].host == host)
      << "a process is left over";
  EXPECT_EQ(image.party.context, expectations_.communicators.rbegin()->first) << "a process is left behind";
  for (const ProcessId peer : image.party.processes) {
    EXPECT_TRUE(members.is_gone(peer) ||
                (image.placed.hosts.knows(peer) && image.placed.hosts.host_of(peer) == members[peer].host))
        << "a process looks for another on the wrong host";
  }
}

void Referee::check_rest() const {
  EXPECT_TRUE(clients_.empty() && requests_.empty()) << "a command waits for ever";
  const std::vector<Host>& hosts = launcher_.controller().plan().hosts;
  std::size_t processes = 0;
  for (const auto& [host, agent] : launcher_.agents()) {
    EXPECT_TRUE(host == home_host || hosts[number(host)].state == Host::State::in_use)
        << "a host is not given back";
    processes += agent->processes().size();
    for (const auto& [id, process] : agent->processes()) {
      check_process(*process, host);
    }
  }
  const Membership& members = launcher_.controller().members();
  EXPECT_EQ(processes, members.size() - members.count(Phase::ended));
  expectations_.store.check_redundancy(launcher_);
  StoreOracle::check_for_leaks(launcher_);
}

void Referee::check_end(int status) const {
  const JobPlan& plan = launcher_.controller().plan();
  const bool was_restarting = launcher_.controller().checkpoint_state() == Checkpoints::State::restoring;
  const bool was_unprotected = launcher_.program().uses_region && !expectations_.is_protected;
  const bool is_failure_allowed =
      last_report_.ends_with("no rank is left") ||
      (last_report_.starts_with("cannot start on the host") && !was_restarting) ||
      (last_report_.ends_with("no host is left") &&
       std::ranges::all_of(plan.hosts, [](const Host& host) { return host.state == Host::State::gone; })) ||
      (plan.limits.on_failure != OnFailure::restart && (was_restarting || was_unprotected));
  EXPECT_TRUE(status == 0 || is_failure_allowed) << "the job ends with " << status << ": " << last_report_;
}

}  // namespace ductile::control::simulated
