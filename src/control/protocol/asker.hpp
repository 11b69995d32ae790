#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Who waits for the answer to a question.
struct Asker {
  ProcessId process{};
  Ticket ticket{};

  void answer(Reply reply, Actions& actions) const;
  void refuse(ErrorClass error_class, std::string reason, Actions& actions) const {
    answer(Refusal{error_class, std::move(reason)}, actions);
  }

  auto operator<=>(const Asker&) const = default;
  void fields(auto& visit) { visit(process, ticket); }
};

/// Picks the askers whose questions are to be dropped: one, or all of some processes.
struct Askers {
  ProcessSet processes;
  std::optional<Ticket> ticket;

  bool include(const Asker& asker) const {
    return ticket.value_or(asker.ticket) == asker.ticket && processes.contains(asker.process);
  }

  /// Those of a table's keys that it includes. The time does not grow with the others.
  template <class Value>
  std::vector<Asker> among(const std::map<Asker, Value>& table) const {
    std::vector<Asker> found;
    for (const ProcessSet::Run& run : processes.runs()) {
      for (auto entry = table.lower_bound({run.first});
           entry != table.end() && run.contains(entry->first.process); ++entry) {
        if (ticket.value_or(entry->first.ticket) == entry->first.ticket) {
          found.push_back(entry->first);
        }
      }
    }
    return found;
  }
};

/// Those who wait together, with one question from each process.
using Waiters = std::map<ProcessId, Ticket>;

/// Takes them out of the waiters.
std::vector<Asker> withdraw_from(Waiters& waiters, const Askers& askers);

}  // namespace ductile::control
