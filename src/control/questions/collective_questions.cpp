#include "control/questions/collective_questions.hpp"

#include <algorithm>
#include <array>

namespace ductile::control {
namespace {

template <class Kind>
bool is_for(const saved::Gathering& gathering) {
  return std::holds_alternative<Kind>(gathering.entries.begin()->second);
}

std::vector<saved::Gathering> take_where(saved::Gatherings& gatherings, const auto& test) {
  std::vector<saved::Gathering> taken;
  for (auto position = gatherings.begin(); position != gatherings.end();) {
    if (const auto current = position++; test(*current)) {
      taken.push_back(std::move(gatherings.extract(current).mapped()));
    }
  }
  return taken;
}

}  // namespace

void CollectiveQuestions::ask(const Asker& asker, const Question& question, const Party& party) {
  if (const auto* commit = std::get_if<Commit>(&question)) {
    replication_.copy_pieces({asker, party, *commit});
    gather_copied_commits();
  } else if (is_excused(asker.process, question)) {
    handler_(asker, question);
  } else {
    add(asker, question, party);
  }
}

/// In programs for the prototype of process sets, leavers may or may not join the others in reading a set's
/// data. So they are not waited for, and are answered alone.
bool CollectiveQuestions::is_excused(ProcessId process, const Question& question) const {
  return std::holds_alternative<UseDictionary>(question) && members_.contains(process) &&
         members_[process].is_leaving();
}

void CollectiveQuestions::finalize(const Asker& asker) {
  if (release_if_leaving(asker.process)) {
    return out_.answer(asker, Finalized{true});
  }
  const SetId world = members_[asker.process].world;
  // No communicator has the context 0.
  if (!add(asker, Finalize{}, {0, number(world), sets_[world]})) {
    rounds_.note_finalizing(asker.process);
  }
}

/// A world does not wait for its leavers to finalize, and so cannot have them back once it has begun to.
/// Returns whether the process is no longer waited for.
bool CollectiveQuestions::release_if_leaving(ProcessId process) {
  members_.change_standing(process, Standing::leaver, Standing::released);
  return !members_.contains(process) || members_[process].standing == Standing::released;
}

void CollectiveQuestions::gather_copied_commits() {
  for (saved::CommitPart& part : replication_.take_copied()) {
    gather_commit(std::move(part));
  }
}

void CollectiveQuestions::gather_commit(saved::CommitPart part) {
  const ProcessSet& processes = part.party.processes;
  const auto refuse = [&](ErrorClass error_class) {
    refuse_commit({{}, {{part.asker, part.commit}}}, error_class);
  };
  if (is_revoked(part.party.context, part.asker.process)) {
    return refuse(ErrorClass::revoked);
  }
  // A commit that has lost a member can never complete: the ranks that asked before the loss have been
  // refused, and are not going to ask again.
  if (find_awaiting(part.party, part.asker.process) == state_.gatherings.end() &&
      (!processes.within(failures_.all()).empty() || members_.still_there(processes) != processes)) {
    return refuse(ErrorClass::proc_failed);
  }
  add(part.asker, std::move(part.commit), part.party);
}

void CollectiveQuestions::refuse_commit(const Gathering& gathering, ErrorClass error_class) {
  for (const auto& [asker, question] : gathering.entries) {
    out_.refuse(
        asker, error_class,
        error_class == ErrorClass::revoked ? "the communicator has been revoked" : "a process has failed");
    store_.end_loans(asker.process, std::get<Commit>(question));
  }
}

void CollectiveQuestions::refuse_commits_of(ProcessId process, std::optional<std::uint64_t> context,
                                            ErrorClass error_class) {
  const auto is_its_commit = [&](const auto& open) {
    const auto& [key, gathering] = open;
    return context.value_or(key.first) == key.first && is_for<Commit>(gathering) &&
           gathering.processes.contains(process);
  };
  for (const Gathering& gathering : take_where(state_.gatherings, is_its_commit)) {
    refuse_commit(gathering, error_class);
  }
}

bool CollectiveQuestions::is_revoked(std::uint64_t context, ProcessId process) const {
  return std::ranges::any_of(state_.revocations, [&](const Revoke& revoked) {
    return revoked.context == context && revoked.processes.contains(process);
  });
}

void CollectiveQuestions::revoke(ProcessId process, const Revoke& request) {
  constexpr std::size_t remembered = 256;
  if (job_.is_stale(process, request.epoch) || is_revoked(request.context, process)) {
    return;
  }
  state_.revocations.insert(state_.revocations.begin(), request);
  state_.revocations.resize(std::min(state_.revocations.size(), remembered));
  out_.tell_all(Revoked{request.context}, request.processes);
  refuse_commits_of(process, request.context, ErrorClass::revoked);
}

bool CollectiveQuestions::withdraw(const Askers& askers) {
  bool was_waiting = false;
  for (auto& [key, gathering] : state_.gatherings) {
    for (const Asker& asker : askers.among(gathering.entries)) {
      was_waiting = true;
      const auto entry = gathering.entries.extract(asker);
      if (const auto* commit = std::get_if<Commit>(&entry.mapped())) {
        store_.end_loans(asker.process, *commit);
      }
      gathering.awaited[asker.process] =
          static_cast<std::uint32_t>(Askers{ProcessSet::only(asker.process)}.among(gathering.entries).size());
    }
  }
  std::erase_if(state_.gatherings, [](const auto& open) { return open.second.entries.empty(); });
  for (const saved::CommitPart& part : replication_.withdraw(askers)) {
    was_waiting = true;
    store_.end_loans(part.asker.process, part.commit);
  }
  return was_waiting;
}

void CollectiveQuestions::note_gone(ProcessId process) {
  refuse_commits_of(process, std::nullopt, ErrorClass::proc_failed);
  // MPI_Finalize does not excuse an essential process that has ended without it. That is an error, and ends
  // the job.
  excuse(process, [&](const Gathering& gathering) {
    return !is_for<Finalize>(gathering) || !members_.contains(process);
  });
}

void CollectiveQuestions::on(const LeaversChosen& notice) {
  for (const ProcessId process : notice.processes) {
    excuse(process, [&](const Gathering& gathering) {
      return is_for<UseDictionary>(gathering) ||
             (is_for<Finalize>(gathering) && gathering.processes.contains(process) &&
              release_if_leaving(process));
    });
  }
}

saved::Gatherings::iterator CollectiveQuestions::find_awaiting(const Party& party, ProcessId process) {
  const auto [first, last] = state_.gatherings.equal_range({party.context, party.sequence});
  const auto found =
      std::find_if(first, last, [&](const auto& open) { return open.second.awaited.contains(process); });
  return found != last ? found : state_.gatherings.end();
}

bool CollectiveQuestions::add(const Asker& asker, Question question, const Party& party) {
  auto position = find_awaiting(party, asker.process);
  if (position == state_.gatherings.end()) {
    position =
        state_.gatherings.emplace(std::pair(party.context, party.sequence), Gathering{party.processes});
    for (const ProcessId other : party.processes) {
      const bool is_absent = std::holds_alternative<Finalize>(question)
                                 ? release_if_leaving(other)
                                 : members_.is_gone(other) || is_excused(other, question);
      if (!is_absent) {
        position->second.awaited[other] = 0;
      }
    }
  }
  Gathering& gathering = position->second;
  gathering.entries.emplace(asker, std::move(question));
  if (++gathering.awaited[asker.process] >= party.own_members) {
    gathering.awaited.erase(asker.process);
  }
  if (!gathering.awaited.empty()) {
    return false;
  }
  conclude(std::move(state_.gatherings.extract(position).mapped()));
  return true;
}

void CollectiveQuestions::excuse(ProcessId process, FunctionRef<bool(const Gathering&)> test) {
  for (auto& [key, gathering] : state_.gatherings) {
    if (test(gathering)) {
      gathering.awaited.erase(process);
    }
  }
  for (Gathering& gathering :
       take_where(state_.gatherings, [](const auto& open) { return open.second.awaited.empty(); })) {
    conclude(std::move(gathering));
  }
}

void CollectiveQuestions::conclude(Gathering gathering) {
  // Of several processes that go at once, the later ones' questions have yet to be withdrawn.
  std::erase_if(gathering.entries,
                [this](const auto& entry) { return members_.is_gone(entry.first.process); });
  if (gathering.entries.empty()) {
    return;
  }
  if (is_for<Agree>(gathering)) {
    conclude_agreement(gathering);
  } else if (is_for<Commit>(gathering)) {
    store_.commit(gathering);
    members_.reset_crash_counts();
  } else {
    for (const auto& [asker, question] : gathering.entries) {
      is_for<Finalize>(gathering) ? out_.answer(asker, Finalized{}) : handler_(asker, question);
    }
  }
}

void CollectiveQuestions::conclude_agreement(const Gathering& gathering) {
  Agreed agreed;
  agreed.failed = gathering.processes.without(members_.still_there(gathering.processes));
  // A process that has ended without asking counts as failed from here on, so that all can acknowledge it.
  failures_.announce_new(agreed.failed);
  std::array<std::int32_t, 2> flags{~0, ~0};
  for (const auto& [asker, question] : gathering.entries) {
    const auto& vote = std::get<Agree>(question);
    flags[vote.side.value_or(false) ? 1 : 0] &= vote.flag;
    agreed.all_have_acknowledged =
        agreed.all_have_acknowledged && agreed.failed.without(vote.acknowledged).empty();
  }
  for (const auto& [asker, question] : gathering.entries) {
    agreed.flag = flags[std::get<Agree>(question).side.value_or(true) ? 0 : 1];
    out_.answer(asker, agreed);
  }
}

}  // namespace ductile::control
