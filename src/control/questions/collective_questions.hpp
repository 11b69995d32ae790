#pragma once

#include <functional>
#include <vector>

#include "base/function_ref.hpp"
#include "control/resize/pset_rounds.hpp"
#include "control/store/store.hpp"

namespace ductile::control {

struct CollectiveQuestionsUses {
  const JobView& job_;
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  Store& store_;
  Replication& replication_;
  PsetRounds& rounds_;
};

/// Gathers each collective question from all of its party who can still ask, and then answers it in one step.
/// That is why an agreement is uniform and a commit is all or nothing, with no protocol among the ranks. It
/// also passes on the revocation of communicators, which ends their commits.
class CollectiveQuestions : CollectiveQuestionsUses {
 public:
  /// Takes each asker's question of a complete gathering, unless that is an Agree, a Commit or a Finalize.
  using Handler = std::function<void(const Asker&, const Question&)>;

  explicit CollectiveQuestions(const CollectiveQuestionsUses& uses) : CollectiveQuestionsUses(uses) {}
  void set_handler(Handler handler) { handler_ = std::move(handler); }

  void ask(const Asker& asker, const Question& question, const Party& party);
  /// MPI_Finalize waits for the asker's world, except for the processes that are leaving the job.
  void finalize(const Asker& asker);
  /// Goes on with the commits whose pieces have been copied to a second host.
  void gather_copied_commits();
  void revoke(ProcessId process, const Revoke& request);
  /// Context ids repeat after a rollback.
  void forget_revocations() { state_.revocations.clear(); }

  /// Drops the askers' questions, so that their processes are awaited again. Returns whether any was waiting.
  bool withdraw(const Askers& askers);
  void note_gone(ProcessId process);
  void on(const LeaversChosen& notice);

  const saved::Collectives& save() const { return state_; }
  void load(const saved::Collectives& saved) { state_ = saved; }

 private:
  using Gathering = saved::Gathering;

  /// The open gathering of the party that waits for this process, or the end.
  saved::Gatherings::iterator find_awaiting(const Party& party, ProcessId process);
  /// Returns whether that has completed the gathering.
  bool add(const Asker& asker, Question question, const Party& party);
  /// Stops waiting for the process in the gatherings that pass the test, and concludes those that it
  /// completes.
  void excuse(ProcessId process, FunctionRef<bool(const Gathering&)> test);

  void conclude(Gathering gathering);
  void conclude_agreement(const Gathering& gathering);
  void gather_commit(saved::CommitPart part);
  void refuse_commit(const Gathering& gathering, ErrorClass error_class);
  /// Refuses the open commits that include the process: in one context, or in all.
  void refuse_commits_of(ProcessId process, std::optional<std::uint64_t> context, ErrorClass error_class);
  /// Communicators that share no process can have the same context, so the process counts too.
  bool is_revoked(std::uint64_t context, ProcessId process) const;
  bool is_excused(ProcessId process, const Question& question) const;
  bool release_if_leaving(ProcessId process);

  Handler handler_;
  saved::Collectives state_;
};

}  // namespace ductile::control
