#pragma once

#include <map>
#include <optional>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Who waits for the answer to a question.
struct Asker {
  ProcessId process{};
  Ticket ticket{};

  auto operator<=>(const Asker&) const = default;
};

/// Picks the askers whose questions are to be dropped: one, or all of some processes.
struct Askers {
  ProcessSet processes;
  std::optional<Ticket> ticket;

  bool include(const Asker& asker) const {
    return ticket.value_or(asker.ticket) == asker.ticket && processes.contains(asker.process);
  }

  /// Those of a table's keys that are included. The time does not grow with the number of other keys.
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

inline bool is_among(const Asker& asker, const Waiters& waiters) {
  const auto waiter = waiters.find(asker.process);
  return waiter != waiters.end() && waiter->second == asker.ticket;
}

/// Takes the askers out of the waiters, and returns whether any was there.
inline bool withdraw_from(Waiters& waiters, const Askers& askers) {
  const std::size_t before = waiters.size();
  for (const ProcessSet::Run& run : askers.processes.runs()) {
    auto waiter = waiters.lower_bound(run.first);
    while (waiter != waiters.end() && run.contains(waiter->first)) {
      const bool is_included = askers.ticket.value_or(waiter->second) == waiter->second;
      waiter = is_included ? waiters.erase(waiter) : std::next(waiter);
    }
  }
  return waiters.size() < before;
}

}  // namespace ductile::control
