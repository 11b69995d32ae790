#include "control/recovery/rollbacks.hpp"

#include <csignal>
#include <utility>

namespace ductile::control {

void Rollbacks::on_failure(ProcessId process, std::string description, int status) {
  const Member& member = members_[process];
  const std::string obstacle = obstacle_to_recovery(member);
  if (obstacle.empty()) {
    causes_.failed = causes_.failed.followed_by(ProcessSet::only(process));
    causes_.descriptions.push_back(std::move(description));
  } else if (member.standing == Standing::newcomer) {
    drop_newcomer(process, description);
  } else {
    outcome_.fail_job(status, fmt::format("{}; giving up, because {}", description, obstacle));
  }
}

void Rollbacks::on_fault(ProcessId process, Epoch epoch) {
  if (region_.protects() && !job_.is_stale(process, epoch)) {
    region_.withdraw(process);
    out_.record("fault", {{"rank", std::int64_t{ordinal_of(process)}}});
    on_failure(process, job_.name(process) + " has declared a fault", exit_status::error);
  }
}

std::string Rollbacks::obstacle_to_recovery(const Member& failed) const {
  constexpr std::uint32_t max_crashes = 3;
  const Limits& limits = job_.limits();
  if (recoveries_ >= limits.max_recoveries) {
    return fmt::format("the job has used its {} recoveries (--max-recoveries)", limits.max_recoveries);
  }
  if (failed.crashes >= max_crashes) {
    return fmt::format("it has crashed by its own fault {} times with no store commit in between",
                       max_crashes);
  }
  if (const Member* ended = members_.first_in(failed.world, Phase::ended)) {
    return fmt::format("{} has already exited", job_.name(ended->process()));
  }
  if (members_.runs() > 1) {
    return "a replacement would repeat the MPI programs that the rank ran before this one";
  }
  if (limits.on_failure == OnFailure::shrink &&
      members_.count(Phase::failed) == region_.world().members.size()) {
    return "no rank is left";
  }
  return {};
}

void Rollbacks::drop_newcomer(ProcessId process, const std::string& reason) {
  out_.report(reason + "; the job goes on without it");
  lifecycle_.expel(process);
  causes_.failed = causes_.failed.followed_by(ProcessSet::only(process));
  if (resize_) {
    resize_->shortfall = reason;
  }
}

void Rollbacks::resize(const ResizeAsked& request) {
  const std::uint32_t size = region_.world().members.size();
  const std::string obstacle = resize_               ? "another resize is under way"
                               : members_.runs() > 1 ? "its ranks have run other MPI programs before this one"
                               : request.size > size
                                   ? lifecycle_.obstacle_to_growth(request.size - size, 0, {})
                                   : "";
  if (!obstacle.empty() || (request.size == size && region_.is_open())) {
    return out_.emit(ResizeOver{request.client, obstacle});
  }
  resize_ = Resize{request.client, size, request.size};
  causes_.size = request.size;
  causes_.hosts = request.hosts;
}

void Rollbacks::withdraw(ClientId client) {
  if (!resize_ || resize_->client != client) {
    return;
  }
  const std::uint32_t size_before = std::exchange(resize_, std::nullopt)->size_before;
  const std::uint32_t size = region_.world().members.size();
  causes_.size = size > size_before ? std::optional(size_before) : std::nullopt;
  out_.emit(ResizeOver{client, size < size_before
                                   ? "its leavers are gone, and the other ranks have yet to roll back"
                                   : "the request was withdrawn"});
}

void Rollbacks::on_enter(ProcessId process, Epoch epoch) {
  ledger_.take_back_older(process, epoch);
  if (!region_.enter(process, epoch)) {
    return;
  }
  const ProcessSet& world = region_.world().members;
  members_.note_shared_communicator(world);
  if (epoch != Epoch{}) {
    out_.record("recovered", {{"epoch", std::int64_t{number(epoch)}}, {"size", std::int64_t{world.size()}}});
  }
  if (resize_ && !causes_.size) {
    Resize done = *std::exchange(resize_, std::nullopt);
    if (done.shortfall.empty() && world.size() != done.size_asked) {
      done.shortfall = fmt::format("ranks have failed meanwhile, and {} are left", world.size());
    }
    out_.emit(ResizeOver{done.client, done.shortfall});
  }
}

bool Rollbacks::keeps_all_processes() const {
  const auto has = [&](Phase phase) { return members_.first_in(region_.world().name, phase) != nullptr; };
  return region_.is_open() && !causes_.size && !has(Phase::failed) && !has(Phase::vanished) &&
         !has(Phase::ended);
}

void Rollbacks::review() {
  // A job that is stopping starts no process. It still answers a fault, by which a rank that has handled the
  // signal gets the others out of their calls, so that all can leave the region.
  if (outcome_.stopping() && !keeps_all_processes()) {
    if (!causes_.descriptions.empty()) {
      outcome_.note_error(exit_status::error, causes_.descriptions.front() + " as the job was being stopped");
    }
    return;
  }
  if (!region_.protects() && resize_) {
    causes_.size.reset();
    out_.emit(ResizeOver{std::exchange(resize_, std::nullopt)->client, "it has left its Reinit region"});
  }
  // Processes that die together are replaced in one recovery, so this waits for the news of all that are
  // dying.
  if ((!causes_.failed.empty() || causes_.size) &&
      members_.first_in(region_.world().name, Phase::vanished) == nullptr) {
    roll_back(std::exchange(causes_, {}));
  }
}

void Rollbacks::roll_back(const Causes& causes) {
  const World before = region_.world();
  const ProcessSet world = choose_next_world(causes.size);
  if (world.empty()) {
    return outcome_.fail_job(exit_status::error, "giving up, because no rank is left");
  }
  region_.roll_back(world == before.members ? before : World{sets_.add(world), world});
  dispatcher_.roll_back(before.members);
  if (world != before.members) {
    sets_.set_job(world.followed_by(sets_.job().without(before.members)));
    lifecycle_.announce_resize(before.members, world, causes.size ? "forced" : "failure");
  }
  recoveries_ += causes.descriptions.empty() ? 0 : 1;
  announce(causes, before.members);
  fill_world(world.without(before.members), causes.hosts);
}

ProcessSet Rollbacks::choose_next_world(std::optional<std::uint32_t> wanted_size) {
  ProcessSet world;
  for (const ProcessId process : region_.world().members) {
    if (!members_.contains(process)) {
      continue;
    }
    if (world.size() == wanted_size.value_or(max_processes)) {
      lifecycle_.expel_for_resize(process);
    } else if (job_.limits().on_failure == OnFailure::shrink && members_[process].phase == Phase::failed) {
      lifecycle_.expel(process);
    } else {
      world.append(process);
    }
  }
  const std::uint32_t added = world.empty() ? 0 : wanted_size.value_or(world.size()) - world.size();
  return world.followed_by(members_.next_ids(added).value_or(ProcessSet()));
}

void Rollbacks::announce(const Causes& causes, const ProcessSet& before) {
  const ProcessSet& world = region_.world().members;
  if (const std::size_t count = causes.descriptions.size(); count > 0) {
    out_.report(fmt::format("{}{}; recovering in epoch {}{}", causes.descriptions.front(),
                            count > 1 ? fmt::format(", and {} more", count - 1) : "", number(region_.epoch()),
                            world != before ? fmt::format(" with {} ranks", world.size()) : ""));
  }
  out_.record("recovery", {{"epoch", std::int64_t{number(region_.epoch())}},
                           {"size", std::int64_t{world.size()}},
                           {"failed", as_ordinals(causes.failed)}});
}

void Rollbacks::fill_world(const ProcessSet& newcomers, const std::vector<HostId>& hosts) {
  const World& world = region_.world();
  const ProcessSet old_members = world.members.without(newcomers);
  const ProcessSet replacements = replace_failed(old_members);
  Placer placer(job_);
  if (!try_to_place(replacements, placer)) {
    return outcome_.fail_job(exit_status::signal_base + SIGKILL, "giving up, because no host is left");
  }
  const Member& model = members_[old_members[0]];
  add_newcomers(newcomers, placer.take_many(newcomers.size(), hosts, model.host), model.role);
  if (job_.plan().hosts.size() > 1 || !newcomers.empty()) {
    out_.tell_all(members_.placed());
  }
  out_.tell_all(RollBack{region_.epoch(), attachments_.renew(Medium::shared_memory), world}, world.members);
  for (const ProcessId process : replacements.followed_by(newcomers)) {
    lifecycle_.start(process);
  }
  round_.cancel();
}

ProcessSet Rollbacks::replace_failed(const ProcessSet& old_members) {
  ProcessSet replacements;
  for (const ProcessId process : old_members) {
    members_.set_world(process, region_.world().name);
    const Member& member = members_[process];
    if (member.phase == Phase::failed ||
        (region_.has_never_entered(member.who) && member.phase != Phase::ended)) {
      out_.emit(Discard{member.who});
      ledger_.write_off(process);
      members_.replace({process, region_.epoch()});
      replacements.append(process);
    }
  }
  return replacements;
}

bool Rollbacks::try_to_place(const ProcessSet& replacements, Placer& placer) {
  std::map<ProcessId, HostId> moves;
  for (const ProcessId process : replacements) {
    const HostId old = members_[process].host;
    if (job_.host(old).state == Host::State::gone) {
      const std::optional<HostId> host = placer.take_instead_of(old);
      if (!host) {
        return false;
      }
      moves[process] = *host;
    }
  }
  members_.move_to(moves);
  return true;
}

void Rollbacks::add_newcomers(const ProcessSet& newcomers, const std::vector<HostId>& hosts,
                              const Role& model) {
  const World& world = region_.world();
  std::vector<Member> added;
  for (const ProcessId process : newcomers) {
    const Role role{model.program, model.command, *world.members.index_of(process), world.members.size()};
    const HostId host = hosts[added.size()];
    added.push_back(
        {{process, region_.epoch()}, role, host, world.name, Arrival::for_region, Standing::newcomer});
  }
  members_.add(added);
}

}  // namespace ductile::control
