#include "control/questions/question_dispatcher.hpp"

#include "base/error_of.hpp"
#include "base/overloaded.hpp"

namespace ductile::control {

void QuestionDispatcher::ask(ProcessId process, const Ask& ask) {
  const Asker asker{process, ask.ticket};
  if (ask.nanoseconds) {
    // The alarm comes before any answer, which lets the launcher cancel it.
    const Incarnation who = job_.members.contains(process) ? job_.members[process].who : Incarnation{process};
    out_.emit(Alarm{Alarm::Concern::unanswered, *ask.nanoseconds, who, ask.ticket});
  }
  ask.party ? collectives_.ask(asker, ask.question, *ask.party) : take_up(asker, ask.question);
}

void QuestionDispatcher::take_up(const Asker& asker, const Question& question) {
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

void QuestionDispatcher::withdraw(const Asker& asker) {
  if (drop({ProcessSet::only(asker.process), asker.ticket})) {
    out_.answer(asker, Withdrawn{});
  }
}

void QuestionDispatcher::time_out(const Asker& asker) {
  rounds_.time_out(asker);
  barriers_.time_out(asker);
  if (drop({ProcessSet::only(asker.process), asker.ticket})) {
    out_.refuse(asker, ErrorClass::timeout, "its time ran out");
  }
}

bool QuestionDispatcher::drop(const Askers& askers) {
  bool was_waiting = collectives_.withdraw(askers);
  was_waiting |= !dictionaries_.withdraw(askers).empty();
  was_waiting |= ports_.withdraw(askers);
  was_waiting |= rounds_.withdraw(askers);
  was_waiting |= barriers_.withdraw(askers);
  was_waiting |= changes_.withdraw(askers);
  return was_waiting;
}

void QuestionDispatcher::roll_back(const ProcessSet& old_world) {
  forget(old_world);
  collectives_.forget_revocations();
}

void QuestionDispatcher::on(const ProcessGone& notice) {
  const ProcessId process = notice.process;
  ledger_.write_off(process);
  forget(ProcessSet::only(process));
  ports_.close_all_of(process);
  spawns_.note_gone(process);
  rounds_.note_gone(process);
  barriers_.note_gone(process);
  collectives_.note_gone(process);
}

}  // namespace ductile::control
