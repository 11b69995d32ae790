#pragma once

#include "control/membership/job_view.hpp"
#include "control/membership/sets.hpp"
#include "control/questions/dictionaries.hpp"

namespace ductile::control {

/// Keeps the job from hanging when ranks wait for a process that has ended or will never come. Where such a
/// state may be harmless in passing, a check sets an alarm, and acts if it finds the same when `is_overdue`.
class Watchdog {
 public:
  Watchdog(const JobView& job, Outbox& out, Outcome& outcome, Sets& sets, Dictionaries& dictionaries)
      : job_(job), out_(out), outcome_(outcome), sets_(sets), dictionaries_(dictionaries) {}

  /// A process has exited with an error before it began to use MPI, so `check_absentee` acts without an
  /// alarm.
  void note_false_start() { has_had_false_start_ = true; }

  /// Ranks wait at a barrier of the Reinit region for one that has exited, left or finalized.
  void check_region(bool is_overdue) {
    const ReinitRegion& region = job_.region;
    if (!region.has_waiters() && !region.recovering()) {
      return;
    }
    const auto give_up = [&](const std::string& who, const char* action) {
      outcome_.fail_job(
          exit_status::error,
          fmt::format("{} has {} while others wait for it at the {} of the Reinit region; every rank must "
                      "call MPIX_Reinit and return from it",
                      who, action, region.is_open() ? "end" : "entry"));
    };
    const SetId world = region.world().name;
    const Member* closed = job_.members.first_in(world, Phase::finalized);
    closed = closed != nullptr ? closed : job_.members.first_in(world, Phase::detached);
    if (const Member* ended = job_.members.first_in(world, Phase::ended)) {
      give_up(job_.name(ended->process()), "exited");
    } else if (!region.protects() && !region.world().members.without(sets_.job()).empty()) {
      give_up("a rank", "failed or left the job");
    } else if (closed != nullptr && is_overdue) {
      give_up(job_.name(closed->process()), "finalized MPI");
    } else if (closed != nullptr) {
      // The rank may only be between the end of a session and MPI_Init.
      out_.set_alarm_once(Alarm::Concern::finalized);
    }
  }

  /// A rank has exited without initializing MPI, which other ranks use.
  void check_absentee(bool is_overdue) {
    const Member* absentee = job_.members.absentee();
    if (absentee == nullptr) {
      return;
    }
    if (has_had_false_start_ || is_overdue) {
      outcome_.fail_job(
          exit_status::error,
          fmt::format("{} exited without initializing MPI, which other ranks use; ending the job",
                      job_.name(absentee->process())));
    } else {
      // The other ranks may be about to end without needing it.
      out_.set_alarm_once(Alarm::Concern::absent);
    }
  }

  /// Only newcomers are left, and all of them wait for dictionary entries.
  void check_stranded(bool is_overdue) {
    const Membership& members = job_.members;
    if (dictionaries_.waiting_lookups() + members.count(Phase::ended) < members.size()) {
      return;
    }
    ProcessSet waiting;
    for (auto entry = members.all().end(); entry != members.all().begin();) {
      const Member& member = (--entry)->second;
      if (member.standing == Standing::newcomer && dictionaries_.has_waiting(member.process())) {
        waiting.append(member.process());
      } else if (member.phase != Phase::ended || waiting.empty()) {
        return;
      }
    }
    if (is_overdue) {
      for (const Asker& asker : dictionaries_.withdraw({waiting})) {
        out_.refuse(asker, ErrorClass::name, "all who could publish what it waits for have ended");
      }
    } else if (!waiting.empty()) {
      out_.set_alarm_once(Alarm::Concern::stranded);
    }
  }

  bool save() const { return has_had_false_start_; }
  void load(bool has_had_false_start) { has_had_false_start_ = has_had_false_start; }

 private:
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Sets& sets_;
  Dictionaries& dictionaries_;
  bool has_had_false_start_ = false;
};

}  // namespace ductile::control
