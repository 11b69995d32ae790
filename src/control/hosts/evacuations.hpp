#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "control/checkpoint/checkpoints.hpp"
#include "control/membership/placement.hpp"
#include "control/questions/dictionaries.hpp"

namespace ductile::control {

struct EvacuationsUses {
  const JobView& job_;
  Outbox& out_;
  Resources& resources_;
  Membership& members_;
  Store& store_;
  Replication& replication_;
  Dictionaries& dictionaries_;
  Checkpoints& checkpoints_;
};

/// Moves the job off a host, one host at a time. A checkpoint moves the processes. Then the store leaves the
/// host, and the host is given back, like one that a resize has emptied.
class Evacuations : EvacuationsUses {
 public:
  explicit Evacuations(const EvacuationsUses& uses) : EvacuationsUses(uses) {}

  void on(const EvacuationAsked& request) {
    if (const char* obstacle = obstacle_to(request.host)) {
      return out_.emit(ResizeOver{request.client, obstacle});
    }
    current_ = Evacuation{request.client, request.host, job_.host(request.host).state};
    out_.record("evacuating", {{"host", job_.host(request.host).name}});
    resources_.set_state(request.host, Host::State::evacuating);
    if (members_.population_of(request.host) > 0) {
      checkpoints_.on(CheckpointAsked{CheckpointAsked::Source::evacuation});
    }
  }

  void on(const SavedForEvacuation& notice) {
    const HostId host = current_.value().host;
    const ProcessSet movers = members_.live_on(host);
    if (movers.empty()) {
      return checkpoints_.skip_move();
    }
    Placer placer(job_);
    std::map<ProcessId, HostId> moves;
    Dictionaries::Heirs heirs;
    for (const ProcessSet& group : group_for_move(movers, notice.bundles, members_)) {
      const std::optional<HostId> target = placer.take_instead_of(host, group.size());
      if (!target) {
        return checkpoints_.give_up_move("it has no other host left");
      }
      for (const ProcessId process : group) {
        moves[process] = *target;
      }
      heirs[host].insert(*target);
    }
    if (const std::optional<std::string> obstacle = dictionaries_.obstacle_to_move(heirs)) {
      return checkpoints_.give_up_move(*obstacle);
    }
    for (const ProcessId process : movers) {
      out_.emit(Discard{members_[process].who});
    }
    members_.move_to(moves);
    dictionaries_.follow_move(heirs, members_);
    checkpoints_.move(movers, store_.follow_movers(movers));
  }

  void on(const NotSavedForEvacuation& notice) { end(notice.reason); }

  void on_host_lost(HostId host) {
    if (current_ && (current_->host == host || resources_.slots() == 0)) {
      end(current_->host == host ? "the host has been lost" : "it has no other host left");
    }
  }

  void on_host_released(HostId host) {
    if (current_ && current_->host == host) {
      out_.record("evacuated", {{"host", job_.host(host).name}});
      end({});
    }
  }

  /// Has the store leave the host once the processes have.
  void review() {
    if (current_ && !current_->is_empty && job_.is_leaving(current_->host)) {
      current_->is_empty = true;
      replication_.clear_out(current_->host);
      out_.notify(HostMayBeFree{current_->host});
    }
  }

 private:
  struct Evacuation {
    ClientId client{};
    HostId host{};
    Host::State state_before{};
    /// Whether the processes have gone, and the store has been told to follow.
    bool is_empty = false;
  };

  const char* obstacle_to(HostId host) const {
    if (current_) {
      return "another evacuation is under way";
    }
    if (job_.outcome.stopping()) {
      return "it is ending";
    }
    if (!resources_.knows(host) || !job_.host(host).is_usable()) {
      return "it does not use that host";
    }
    return std::ranges::count_if(job_.plan().hosts, &Host::is_usable) < 2
               ? "it has no other host; name one with --add-host"
               : nullptr;
  }

  /// The obstacle is empty if the evacuation has succeeded.
  void end(const std::string& obstacle) {
    const Evacuation evacuation = std::exchange(current_, std::nullopt).value();
    out_.emit(ResizeOver{evacuation.client, obstacle});
    checkpoints_.withdraw_move();
    if (job_.host(evacuation.host).state == Host::State::evacuating) {
      resources_.set_state(evacuation.host, evacuation.state_before);
      replication_.note_new_host();
    }
  }

  std::optional<Evacuation> current_;
};

}  // namespace ductile::control
