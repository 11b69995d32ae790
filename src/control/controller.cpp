// Joins the controller's machines. Three lists say all that passes between them from above: `try_to_route`
// gives each event to its machine, `deliver` does so for each notice, and `review` is what follows every
// event.

#include "control/controller.hpp"

#include <utility>

#include "base/overloaded.hpp"
#include "control/checkpoint/restarts.hpp"
#include "control/connections/other_jobs.hpp"
#include "control/hosts/host_changes.hpp"
#include "control/recovery/stall_detector.hpp"

namespace ductile::control {

/// Each machine is given those that it is built on, which come before it. No machine sees this struct.
/// A machine that needs many lists them in a struct, such as RollbacksUses, which is its private base.
struct Controller::Machines {
  explicit Machines(JobPlan plan) : resources(out, std::move(plan)) {
    collectives.set_handler(
        [this](const Asker& asker, const Question& question) { dispatcher.take_up(asker, question); });
  }

  Actions handle(const Event& event) {
    const auto must_wait = [this](const Event& first) {
      const auto* hello = std::get_if<Connected>(&first);
      return hello != nullptr ? connections.must_wait(hello->who.process) : round.under_way();
    };
    const bool was_restoring = checkpoints.is_restoring();
    take(event);
    if (!deferred.empty() && !checkpoints.is_restoring() && (was_restoring || !must_wait(deferred.front()))) {
      for (const Event& earlier : std::exchange(deferred, {})) {
        take(earlier);
      }
    }
    return out.take_actions();
  }

  void take(const Event& event) {
    if (outcome.finished()) {
      return;
    }
    if (!(checkpoints.is_restoring() ? restarts.try_to_take(event) : try_to_route(event))) {
      deferred.push_back(event);
    }
    review();
  }

  /// Returns false if the event has to wait.
  bool try_to_route(const Event& event) {
    bool is_taken = true;
    const Overloaded to_machine{
        [&](const Connected& news) { is_taken = connections.try_to_connect(news.who); },
        [&](const Disconnected& news) {
          std::erase_if(deferred, [&](const Event& hello) { return subject_of(hello) == news.who; });
          connections.disconnect(news.who);
        },
        [&](const Said& news) {
          if (members.is_live(news.who) && members[news.who.process].connected()) {
            route(news.who.process, news.message);
          }
        },
        [&](const Started& news) { changes.note_started(news.who.process); },
        [&](const NotStarted& news) { endings.on(news); },
        [&](const Exited& news) { endings.on(news); },
        [&](const Killed& news) { endings.on(news); },
        [&](const Broken& news) { outcome.fail_job(news.status, news.reason); },
        [&](const Signalled& news) { outcome.forward(news.signal); },
        [&](const Alarm& alarm) { route(alarm); },
        [&](const ResizeAsked& request) { route(request); },
        [&](const ResizeWithdrawn& request) {
          rollbacks.withdraw(request.client);
          changes.withdraw(request.client);
        },
        [&](const HeardFromOtherJob& news) { is_taken = other_jobs.try_to_hear(news); },
        [&](const Visiting& news) { other_jobs.on(news); },
        [&](const FailedInOtherJob& news) { other_jobs.on(news); },
        [&](const OtherJobEnded& news) {
          std::erase_if(deferred, [&](const Event& visit) {
            const auto* heard = std::get_if<HeardFromOtherJob>(&visit);
            return heard != nullptr && job_of(heard->process) == news.job;
          });
          other_jobs.on(news);
        },
        [&](const CheckpointAsked& request) { checkpoints.on(request); },
        [&](const StorageNews& news) { checkpoints.on(news); },
        [&](const HostReady& news) { resources.note_ready(news); },
        [&](const HostAdded& news) { hosts.on(news); },
        [&](const HostLost& news) { hosts.on(news); },
        [&](const HostsSevered& news) { hosts.on(news); },
        [&](const HostUnwanted& news) { hosts.on(news); },
        [&](const EvacuationAsked& request) { evacuations.on(request); },
        [&](const Copied& news) { replication.on(news); },
    };
    std::visit(to_machine, event);
    return is_taken;
  }

  void route(ProcessId process, const FromRank& message) {
    const Overloaded to_machine{
        [&](const InUse& said) { connections.set_in_use(process, said.open); },
        [&](const Abort& said) { endings.on_abort(process, said); },
        [&](const EnterRegion& said) { rollbacks.on_enter(process, said.epoch); },
        [&](const LeaveRegion& said) { region.leave(process, said.epoch); },
        [&](const Fault& said) { rollbacks.on_fault(process, said.epoch); },
        [&](const Stall& said) { stalls.on_report(process, said); },
        [&](const Reattach&) { round.on_reattach(process); },
        [&](const Drained& said) { round.on_drained(process, said); },
        [&](const Attached& said) { round.on_attached(process, said); },
        [&](const Suspension& said) { checkpoints.on_report(process, said); },
        [&](const Ask& ask) {
          if (!job.is_stale(process, ask.epoch)) {
            std::holds_alternative<SaveJob>(ask.question) ? checkpoints.ask({process, ask.ticket})
                                                          : dispatcher.ask(process, ask);
          }
        },
        [&](const Withdraw& said) {
          dispatcher.withdraw({process, said.ticket});
        },
        [&](const Revoke& said) { collectives.revoke(process, said); },
        [&](const Joined&) { members.change_standing(process, Standing::newcomer, Standing::essential); },
        [&](const Parted&) { members.change_standing(process, Standing::essential, Standing::independent); },
        [&](const Severed& said) {
          job_of(said.peer) == job.plan().number ? hosts.on_severed(process, said)
                                                 : other_jobs.on_severed(process, said);
        },
        // The agent deals with the other messages.
        [](const auto&) {},
    };
    std::visit(to_machine, message);
  }

  void route(const Alarm& alarm) {
    using Concern = Alarm::Concern;
    out.note_alarm_has_rung(alarm.concern);
    switch (alarm.concern) {
      case Concern::time_limit:
        return outcome.reach_time_limit(alarm.nanoseconds);
      case Concern::grace_period:
        return outcome.end_grace_period();
      case Concern::unsettled:
        return failures.settle();
      case Concern::uncopied:
        return replication.start_over();
      case Concern::unanswered:
        if (members.is_live(alarm.who) || job_of(alarm.who.process) != job.plan().number) {
          dispatcher.time_out({alarm.who.process, alarm.ticket});
        }
        return;
      default:
        // The rest keep the job from hanging, which the grace period does for a job that is stopping.
        if (!outcome.stopping()) {
          check_for_hang(alarm);
        }
    }
  }

  void check_for_hang(const Alarm& alarm) {
    using Concern = Alarm::Concern;
    switch (alarm.concern) {
      case Concern::vanished:
        return endings.on_vanished_alarm(alarm.who);
      case Concern::absent:
        return watchdog.check_absentee(true);
      case Concern::finalized:
        return watchdog.check_region(true);
      case Concern::stranded:
        return watchdog.check_stranded(true);
      case Concern::stalled:
        return stalls.on_alarm();
      default:
        return;
    }
  }

  void route(const ResizeAsked& request) {
    if (request.size == 0 || outcome.stopping()) {
      out.emit(
          ResizeOver{request.client, request.size == 0 ? "it needs at least one process" : "it is ending"});
    } else if (request.is_forced && region.protects()) {
      rollbacks.resize(request);
    } else if (request.is_forced && job.limits().on_failure != OnFailure::carry_on) {
      out.emit(ResizeOver{request.client,
                          "--force needs a job that is in a Reinit region or has --on-failure continue"});
    } else if (request.is_forced && request.size <= sets.job().size()) {
      changes.force_shrink(request);
    } else {
      changes.resize(request);
    }
  }

  void deliver(const Notice& notice) {
    const Overloaded to_machine{
        [&](const ProcessGone& news) {
          dispatcher.on(news);
          if (news.was_connected) {
            round.on_disconnected(news.process);
          }
        },
        [&](const LeaversChosen& news) { collectives.on(news); },
        [&](const RingsAbandoned& news) { round.on(news); },
        [&](const HostVacated& news) { hosts.on(news); },
        [&](const HostMayBeFree& news) { hosts.on(news); },
        [&](const DrainedForCheckpoint& news) { checkpoints.on(news); },
        [&](const SavedForEvacuation& news) { evacuations.on(news); },
        [&](const NotSavedForEvacuation& news) { evacuations.on(news); },
    };
    std::visit(to_machine, notice);
  }

  void deliver_notices() {
    bool has_any_gone = false;
    while (const std::optional<Notice> notice = is_running() ? out.take_notice() : std::nullopt) {
      has_any_gone = has_any_gone || std::holds_alternative<ProcessGone>(*notice);
      deliver(*notice);
    }
    // Processes that go together must not close a round one by one.
    if (has_any_gone) {
      rounds.review();
    }
  }

  void review() {
    const auto step = [this](const auto& act) {
      if (is_running()) {
        act();
        deliver_notices();
      }
    };
    // A rollback comes before any notice is delivered, since it drops the questions that those would answer.
    step([&] { rollbacks.review(); });
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      step([&] { has_changed = changes.try_next_step(); });
    }
    step([&] { changes.conclude_taken(); });
    step([&] { endings.finish_job_if_empty(); });
    step([&] { hosts.clear_out_emptied(); });
    step([&] { evacuations.review(); });
    step([&] { replication.review(); });
    step([&] { collectives.gather_copied_commits(); });
    step([&] { hosts.release_free(); });
    // A commit may have waited for a copy to a host that has now been released.
    step([&] { collectives.gather_copied_commits(); });
    // This may order the snapshot, so no later step may tell a parked rank anything.
    step([&] { checkpoints.review(); });
    if (!outcome.stopping()) {
      step([&] { stalls.review(); });
      step([&] { watchdog.check_stranded(false); });
      step([&] { round.renew_arena_if_due(); });
      step([&] { watchdog.check_region(false); });
      step([&] { watchdog.check_absentee(false); });
    }
  }

  /// While processes are being restored, their new hosts may not have their segments, and no other machine
  /// may act.
  bool is_running() const { return !outcome.finished() && !checkpoints.is_restoring(); }

  // core/ and membership/
  Outbox out;
  Resources resources;
  const ProcessSet founders{first_process_of(resources.plan().number),
                            static_cast<std::uint32_t>(resources.plan().seats.size())};
  Outcome outcome{out, resources.limits()};
  Membership members{resources.plan().number};
  Sets sets{founders};
  Failures failures{out};
  ReinitRegion region{out, founders};
  std::set<JobNumber> connected_jobs;
  const JobView job{resources, members, region, failures, outcome, connected_jobs};
  ProcessLifecycle lifecycle{job, out, members, sets, resources};
  // quiesce/
  Attachments attachments{out, founders.size()};
  QuiesceRound round{job, out, attachments};
  // store/
  SegmentLedger ledger{out};
  Replication replication{job, out, resources, ledger};
  Store store{job, out, ledger, replication};
  // resize/
  PsetRounds rounds{job, out, members, sets};
  GroupBarriers barriers{out, members, rounds};
  SetChanges changes{{job, out, members, sets, failures, lifecycle, rounds}};
  Spawns spawns{out, members, sets, failures, lifecycle};
  // questions/
  CollectiveQuestions collectives{{job, out, members, sets, failures, store, replication, rounds}};
  Dictionaries dictionaries{out};
  PortTable ports{out};
  QuestionDispatcher dispatcher{
      {job, out, sets, ledger, store, rounds, barriers, changes, spawns, collectives, dictionaries, ports}};
  // connections/
  RankConnections connections{
      {job, out, outcome, members, sets, region, attachments, round, changes, spawns, dispatcher}};
  OtherJobs other_jobs{{job, out, connected_jobs, failures, attachments, round, dispatcher}};
  // recovery/
  Rollbacks rollbacks{
      {job, out, outcome, members, sets, region, lifecycle, attachments, round, ledger, dispatcher}};
  StallDetector stalls{job, out};
  Watchdog watchdog{job, out, outcome, sets, dictionaries};
  ProcessEndings endings{
      {job, out, outcome, members, sets, failures, lifecycle, changes, spawns, rollbacks, watchdog}};
  // checkpoint/
  Checkpoints checkpoints{{job, out, outcome, resources, lifecycle, round}};
  Restarts restarts{{job, out, outcome, resources, members, store, dictionaries, endings, checkpoints}};
  // hosts/
  Evacuations evacuations{{job, out, resources, members, store, replication, dictionaries, checkpoints}};
  HostChanges hosts{{job, out, outcome, resources, attachments, ledger, store, replication, dictionaries,
                     changes, connections, endings, checkpoints, evacuations}};

  /// The events that have to wait, in their order: Hellos and visits while the attachment is being replaced,
  /// and nearly all events while processes are being restored.
  std::vector<Event> deferred;
};

Controller::Controller(JobPlan plan) : machines_(std::make_unique<Machines>(std::move(plan))) {
  machines_->members.add_founders(machines_->job.plan().seats);
}

Controller::Controller(const ControllerSnapshot& snapshot)
    : machines_(std::make_unique<Machines>(snapshot.plan)) {
  Machines& all = *machines_;
  all.out.load(snapshot.pending_alarms);
  all.outcome.load(snapshot.outcome);
  all.members.load(snapshot.membership);
  all.sets.load(snapshot.sets);
  all.failures.load(snapshot.failures);
  all.region.load(snapshot.region);
  all.attachments.load(snapshot.attachments);
  all.round.load(snapshot.quiescing);
  all.store.load(snapshot.store);
  all.rounds.load(snapshot.pset_rounds);
  all.barriers.load(snapshot.group_barriers);
  all.changes.load(snapshot.set_changes);
  all.spawns.load(snapshot.spawns);
  all.collectives.load(snapshot.collectives);
  all.dictionaries.load(snapshot.dictionaries);
  all.ports.load(snapshot.ports);
  all.rollbacks.load(snapshot.recoveries);
  all.stalls.load(snapshot.stall_probe);
  all.watchdog.load(snapshot.has_had_false_start);
  all.checkpoints.load(snapshot.checkpoints);
}

ControllerSnapshot Controller::snapshot() const {
  const Machines& all = *machines_;
  return {all.job.plan(),        all.out.save(),       all.outcome.save(),     all.members.save(),
          all.sets.save(),       all.failures.save(),  all.region.save(),      all.attachments.save(),
          all.round.save(),      all.store.save(),     all.rounds.save(),      all.barriers.save(),
          all.changes.save(),    all.spawns.save(),    all.collectives.save(), all.dictionaries.save(),
          all.ports.save(),      all.rollbacks.save(), all.stalls.save(),      all.watchdog.save(),
          all.checkpoints.save()};
}

Controller::Controller(Controller&& other) noexcept = default;
Controller& Controller::operator=(Controller&& other) noexcept = default;
Controller::~Controller() = default;

Actions Controller::start() {
  machines_->outcome.set_time_limit_alarm();
  machines_->out.record("start", {{"size", std::int64_t{members().size()}}});
  for (const ProcessId process : machines_->founders) {
    machines_->lifecycle.start(process);
  }
  return machines_->out.take_actions();
}

Actions Controller::restart(const std::vector<Host>& hosts, const Limits& limits,
                            const std::vector<ProcessSet>& bundles) {
  machines_->restarts.restart(hosts, limits, bundles);
  return machines_->out.take_actions();
}

Actions Controller::handle(const Event& event) {
  return machines_->handle(event);
}

bool Controller::could_begin_checkpoint() const {
  return machines_->is_running() &&
         machines_->round.obstacle_to(QuiesceRound::Purpose::checkpoint) == QuiesceRound::Obstacle::none;
}

const JobView& Controller::job() const {
  return machines_->job;
}

ProcessSet Controller::job_processes() {
  return machines_->sets.job();
}

const SegmentLedger& Controller::segments() const {
  return machines_->ledger;
}

bool Controller::checkpoint_holds_job() const {
  return machines_->checkpoints.holds_job();
}

std::set<HostId> Controller::heirs_of(HostId host) const {
  std::vector<Host> hosts = plan().hosts;
  hosts.at(number(host)).state = Host::State::evacuating;
  Placer placer(hosts);
  for (const auto& [process, member] : members().all()) {
    placer.occupy(member.host, member.connected() ? 1 : 0);
  }
  std::set<HostId> heirs;
  for (std::uint32_t count = members().population_of(host); count > 0; --count) {
    if (const std::optional<HostId> heir = placer.take_instead_of(host)) {
      heirs.insert(*heir);
    }
  }
  return heirs;
}

Checkpoints::State Controller::checkpoint_state() const {
  return machines_->checkpoints.state();
}

std::uint32_t Controller::completed_rounds() const {
  return machines_->round.completed();
}

}  // namespace ductile::control
