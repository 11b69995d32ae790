#include "control/protocol/asker.hpp"

namespace ductile::control {

std::vector<Asker> withdraw_from(Waiters& waiters, const Askers& askers) {
  std::vector<Asker> withdrawn;
  for (const ProcessSet::Run& run : askers.processes.runs()) {
    auto waiter = waiters.lower_bound(run.first);
    while (waiter != waiters.end() && run.contains(waiter->first)) {
      const auto [process, ticket] = *waiter++;
      if (askers.ticket.value_or(ticket) == ticket) {
        withdrawn.push_back({process, ticket});
        waiters.erase(process);
      }
    }
  }
  return withdrawn;
}

}  // namespace ductile::control
