#pragma once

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

  void ask(ProcessId process, const Ask& ask);
  /// For a question that need not be gathered, or has been. If it fails, the asker is refused.
  void take_up(const Asker& asker, const Question& question);
  void withdraw(const Asker& asker);
  void time_out(const Asker& asker);
  /// Drops all that these processes have asked, with no answer.
  void forget(const ProcessSet& processes) { drop({processes}); }
  /// The Reinit region has begun a new epoch.
  void roll_back(const ProcessSet& old_world);
  /// Nobody is to wait for that process any longer.
  void on(const ProcessGone& notice);

 private:
  /// Returns whether any of the askers was waiting.
  bool drop(const Askers& askers);
};

}  // namespace ductile::control
