#pragma once

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "control/questions/collective_questions.hpp"
#include "control/questions/dictionaries.hpp"
#include "control/questions/port_table.hpp"
#include "control/resize/group_barriers.hpp"
#include "control/resize/set_changes.hpp"
#include "control/resize/spawns.hpp"

namespace ductile::control {

struct QuestionDispatcherUses {
  const JobView& job_;
  Outbox& out_;
  Sets& sets_;
  SegmentLedger& ledger_;
  Store& store_;
  PsetRounds& rounds_;
  GroupBarriers& barriers_;
  SetChanges& changes_;
  Spawns& spawns_;
  CollectiveQuestions& collectives_;
  Dictionaries& dictionaries_;
  PortTable& ports_;
};

/// Hands each question of protocol/questions.hpp to the machine that answers it, and takes questions back
/// from whichever machine has them. It has no state of its own.
class QuestionDispatcher : QuestionDispatcherUses {
 public:
  explicit QuestionDispatcher(const QuestionDispatcherUses& uses) : QuestionDispatcherUses(uses) {}

  void ask(ProcessId process, const Ask& ask) {
    const Asker asker{process, ask.ticket};
    if (ask.nanoseconds) {
      // The alarm comes before any answer, which lets the launcher cancel it.
      const Incarnation who =
          job_.members.contains(process) ? job_.members[process].who : Incarnation{process};
      out_.emit(Alarm{Alarm::Concern::unanswered, *ask.nanoseconds, who, ask.ticket});
    }
    ask.party ? collectives_.ask(asker, ask.question, *ask.party) : take_up(asker, ask.question);
  }

  /// For a question that need not be gathered, or has been. If it fails, the asker is refused.
  void take_up(const Asker& asker, const Question& question) {
    const auto answer = [&](Reply reply) { out_.answer(asker, std::move(reply)); };
    const ProcessId process = asker.process;
    const HostId host = job_.members.contains(process) ? job_.members[process].host : home_host;
    const Overloaded take{
        [&](const Finalize&) { collectives_.finalize(asker); },
        [&](const Borrow& request) { answer(store_.lend(process, request.size)); },
        [&](const OpenSegment& request) { answer(store_.open(request.segment, host)); },
        [&](const Locate& request) { answer(store_.locate(request, host)); },
        [&](const Describe& request) { answer(sets_.describe(request.name)); },
        [&](const Advance& request) {
          const Advanced advanced = sets_.advance(request);
          rounds_.review();
          answer(advanced);
        },
        [&](const JoinRound& request) { rounds_.join(asker, request); },
        [&](const Meet& request) { barriers_.arrive(asker, request); },
        [&](const Operate& request) { changes_.operate(asker, request); },
        [&](const QueryChange& request) { answer(changes_.query(process, request.set)); },
        [&](const FinishChange& request) {
          changes_.finish(process, request.set);
          answer(Done{});
        },
        [&](const Spawn& request) { spawns_.begin(asker, request); },
        [&](const UsePort& request) { ports_.use(asker, request); },
        [&](const UseDictionary& request) { dictionaries_.use(asker, host, request); },
        [](const auto&) { fail(ErrorClass::intern, "the controller was asked a question out of turn"); },
    };
    if (const auto error = error_of([&] { std::visit(take, question); })) {
      out_.refuse(asker, error->error_class(), error->what());
    }
  }

  void withdraw(const Asker& asker) {
    if (drop({ProcessSet::only(asker.process), asker.ticket})) {
      out_.answer(asker, Withdrawn{});
    }
  }

  void time_out(const Asker& asker) {
    rounds_.time_out(asker);
    barriers_.time_out(asker);
    if (drop({ProcessSet::only(asker.process), asker.ticket})) {
      out_.refuse(asker, ErrorClass::timeout, "its time ran out");
    }
  }

  /// Drops all that these processes have asked, with no answer.
  void forget(const ProcessSet& processes) { drop({processes}); }
  /// The Reinit region has begun a new epoch.
  void roll_back(const ProcessSet& old_world) {
    forget(old_world);
    collectives_.forget_revocations();
  }

  /// Nobody is to wait for that process any longer.
  void on(const ProcessGone& notice) {
    const ProcessId process = notice.process;
    ledger_.write_off(process);
    forget(ProcessSet::only(process));
    ports_.close_all_of(process);
    spawns_.note_gone(process);
    rounds_.note_gone(process);
    barriers_.note_gone(process);
    collectives_.note_gone(process);
  }

 private:
  /// Returns whether any of the askers was waiting.
  bool drop(const Askers& askers) {
    bool was_waiting = collectives_.withdraw(askers);
    was_waiting |= !dictionaries_.withdraw(askers).empty();
    was_waiting |= ports_.withdraw(askers);
    was_waiting |= rounds_.withdraw(askers);
    was_waiting |= barriers_.withdraw(askers);
    was_waiting |= changes_.withdraw(askers);
    return was_waiting;
  }
};

}  // namespace ductile::control
