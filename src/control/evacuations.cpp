// The controller's rules for moving a job off a host. A checkpoint moves the processes. Then the store leaves
// the host, and it is given back, like one that a resize has emptied.

#include <algorithm>

#include "control/controller.hpp"
#include "control/seating.hpp"

namespace ductile::control {
namespace {

const char* obstacle_to_evacuation(HostId host, const JobState& job) {
  if (job.outcome.stopping()) {
    return "it is ending";
  }
  if (number(host) >= job.plan.hosts.size() || !job.host(host).is_usable()) {
    return "it does not use that host";
  }
  return std::ranges::count_if(job.plan.hosts, &Host::is_usable) < 2
             ? "it has no other host; name one with --add-host"
             : nullptr;
}

}  // namespace

void Controller::on(const EvacuationAsked& request) {
  if (const char* obstacle =
          evacuation_ ? "another evacuation is under way" : obstacle_to_evacuation(request.host, job_)) {
    return job_.actions.push_back(ResizeOver{request.client, obstacle});
  }
  evacuation_ = {request.client, request.host, job_.host(request.host).state};
  job_.actions.emplace_back(Record{"evacuating", {{"host", job_.host(request.host).name}}});
  job_.set_state(request.host, Host::State::evacuating);
  if (job_.members.population_of(request.host) > 0) {
    checkpoints_.wish({CheckpointAsked::Source::evacuation, false, number(request.host)});
  }
}

void Controller::on(const StorageNews& news) {
  checkpoints_.on_news(news, for_checkpoints());
  if (const std::optional<HostId> host = checkpoints_.take_due_move()) {
    move_ranks_off(*host, news.bundles);
  }
}

void Controller::move_ranks_off(HostId host, const std::vector<ProcessSet>& bundles) {
  const ProcessSet movers = job_.members.live_on(host);
  if (movers.empty()) {
    return checkpoints_.skip_move(for_checkpoints());
  }
  Seating seating(job_);
  std::map<ProcessId, HostId> moves;
  for (const ProcessSet& group : group_for_move(movers, bundles, job_.members)) {
    const std::optional<HostId> target = seating.take_instead_of(host, group.size());
    if (!target) {
      return checkpoints_.give_up_move("it has no other host left", for_checkpoints());
    }
    for (const ProcessId process : group) {
      moves[process] = *target;
    }
  }
  for (const ProcessId process : movers) {
    job_.actions.emplace_back(Discard{job_.members[process].who});
  }
  job_.members.move_to(moves);
  checkpoints_.restore(movers, desk_.follow_movers(movers, host, job_), true, job_);
}

void Controller::end_evacuation(const std::string& obstacle) {
  const Evacuation evacuation = *std::exchange(evacuation_, std::nullopt);
  job_.actions.emplace_back(ResizeOver{evacuation.client, obstacle});
  checkpoints_.withdraw_move();
  if (job_.host(evacuation.host).state == Host::State::evacuating) {
    job_.set_state(evacuation.host, evacuation.state_before);
    desk_.copies().note_new_host();
  }
}

void Controller::call_off_failed_evacuation() {
  if (const std::optional<std::string> failure = checkpoints_.take_move_failure()) {
    end_evacuation(*failure);
  }
}

}  // namespace ductile::control
