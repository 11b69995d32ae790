#pragma once

#include <csignal>
#include <map>
#include <vector>

#include "base/overloaded.hpp"
#include "control/checkpoint/checkpoints.hpp"
#include "control/recovery/process_endings.hpp"
#include "os/signal_name.hpp"

namespace ductile::control {

struct RestartsUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Resources& resources_;
  Membership& members_;
  Store& store_;
  Dictionaries& dictionaries_;
  ProcessEndings& endings_;
  Checkpoints& checkpoints_;
};

/// Puts a saved job on its new hosts, and takes the events that come while processes are being restored,
/// after a restart or for an evacuation. It has no state of its own.
class Restarts : RestartsUses {
 public:
  explicit Restarts(const RestartsUses& uses) : RestartsUses(uses) {}

  /// The processes of each bundle stay on one host.
  void restart(const std::vector<Host>& hosts, const Limits& limits, const std::vector<ProcessSet>& bundles) {
    const std::vector<Host> old_hosts = job_.plan().hosts;
    resources_.replace(hosts, limits);
    const std::map<HostId, HostId> heirs = place_all(old_hosts, bundles);
    const SegmentsByHost segments = store_.follow_restart(heirs);
    // All that has been put out so far is about the old hosts, which were another launcher's.
    out_.drop_actions_and_notices();
    outcome_.set_time_limit_alarm();
    checkpoints_.restart(segments);
  }

  /// Returns false if the event has to wait until all processes are back.
  bool try_to_take(const Event& event) {
    if (must_wait(event)) {
      return false;
    }
    const Overloaded take{
        [&](const Connected& back) { checkpoints_.on_back(back.who.process); },
        [&](const Disconnected& gone) { checkpoints_.on_gone_again(gone.who.process); },
        [&](const Exited& end) {
          fail(exit_status::error, job_.name(end.who.process) + " could not be restored");
        },
        [&](const Killed& end) {
          on_death(end.signal, fmt::format("{} was killed by {} as it was being restored",
                                           job_.name(end.who.process), os::signal_name(end.signal)));
        },
        [&](const HostLost& loss) { on_death(SIGKILL, resources_.give_up(loss)); },
        [&](const HostReady& news) { resources_.note_ready(news); },
        [&](const NotStarted& failure) { fail(failure.cause.status, failure.cause.reason); },
        [&](const Broken& failure) { fail(failure.status, failure.reason); },
        [&](const Signalled& news) {
          outcome_.fail_job(exit_status::signal_base + news.signal, "interrupted while restarting");
        },
        [](const auto&) {},
    };
    std::visit(take, event);
    return true;
  }

 private:
  /// Returns, for each of the old hosts, its heir: the new host that takes over what it held.
  std::map<HostId, HostId> place_all(const std::vector<Host>& old_hosts,
                                     const std::vector<ProcessSet>& bundles) {
    const std::vector<ProcessSet> groups = group_for_move(members_.connected(), bundles, members_);
    Placer placer = Placer::for_restart(job_);
    std::map<ProcessId, HostId> moves;
    std::map<HostId, HostId> heirs;
    const auto place = [&](const ProcessSet& group, HostId host) {
      heirs.try_emplace(members_[group[0]].host, host);
      for (const ProcessId process : group) {
        moves[process] = host;
      }
    };
    // Processes whose host is still there stay on it, since their files may be there.
    std::vector<std::optional<HostId>> hosts_of_same_name;
    hosts_of_same_name.reserve(old_hosts.size());
    for (const Host& old : old_hosts) {
      hosts_of_same_name.push_back(find_host(old.name, home_host, job_.plan()));
    }
    for (const ProcessSet& group : groups) {
      const std::optional<HostId> same = hosts_of_same_name[number(members_[group[0]].host)];
      if (same && placer.has_room(*same, group.size())) {
        place(group, *placer.take(same, group.size()));
      }
    }
    for (const ProcessSet& group : groups) {
      if (!moves.contains(group[0])) {
        place(group, placer.take_instead_of(members_[group[0]].host, group.size()).value());
      }
    }
    for (HostId old{}; number(old) < old_hosts.size(); old = successor(old)) {
      heirs.try_emplace(old, moves.begin()->second);
    }
    move_with_dictionaries(moves, old_hosts.size());
    return heirs;
  }

  void move_with_dictionaries(const std::map<ProcessId, HostId>& moves, std::size_t old_host_count) {
    Dictionaries::Heirs heirs;
    for (HostId old{}; number(old) < old_host_count; old = successor(old)) {
      heirs[old] = {};
    }
    for (const auto& [process, host] : moves) {
      heirs[members_[process].host].insert(host);
    }
    if (const std::optional<std::string> obstacle = dictionaries_.obstacle_to_move(heirs)) {
      ductile::fail(ErrorClass::other, "cannot restart on these hosts: {}", *obstacle);
    }
    members_.move_to(moves);
    dictionaries_.follow_move(heirs, members_);
  }

  bool is_move() const { return checkpoints_.state() == Checkpoints::State::moving; }

  bool must_wait(const Event& event) const {
    // A host that is still being added takes no part in the restore, and may not be in the plan yet.
    const auto takes_part = [this](HostId host) {
      return host == home_host || (resources_.knows(host) && job_.host(host).has_agent());
    };
    if (const auto who = subject_of(event)) {
      return !checkpoints_.is_being_restored(who->process) || std::holds_alternative<Said>(event);
    }
    const Overloaded waits{
        [&](const HostLost& loss) { return !takes_part(loss.host); },
        [&](const HostReady& news) { return !takes_part(news.host); },
        [&](const Signalled& news) { return news.signal == SIGUSR1 || news.signal == SIGUSR2 || is_move(); },
        [](const Broken&) { return false; },
        // Any other event may have a rank told something, which is lost on a rank that is not back yet.
        [](const auto&) { return true; },
    };
    return std::visit(waits, event);
  }

  void fail(int status, const std::string& reason) {
    // The checkpoint for a move has only just been made, so nothing is lost by returning to it.
    is_move() ? outcome_.return_to_checkpoint({status, reason}) : outcome_.fail_job(status, reason);
  }

  void on_death(int signal, const std::string& description) {
    is_move() ? fail(exit_status::signal_base + signal, description)
              : endings_.fail_or_return(signal, description);
  }
};

}  // namespace ductile::control
