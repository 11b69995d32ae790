#pragma once

#include <csignal>
#include <map>

#include "launcher/agent/rank_links.hpp"
#include "launcher/process/backtraces.hpp"

namespace ductile::launcher {

/// A script may hide that its MPI program was killed. So for each program that uses MPI and has not begun to
/// exit, this keeps the signal to blame if the program goes now.
class PresumedSignals {
 public:
  void overhear(const control::Event& event) {
    if (const auto* connected = std::get_if<control::Connected>(&event)) {
      signals_[connected->who.process] = SIGKILL;
    } else if (const auto* said = std::get_if<control::Said>(&event)) {
      overhear(*said);
    }
  }

  bool has(ProcessId process) const { return signals_.contains(process); }

  /// Returns the process's presumed signal and forgets it, or returns 0 if there is none.
  int take(ProcessId process) {
    const auto entry = signals_.extract(process);
    return entry ? entry.mapped() : 0;
  }

 private:
  void overhear(const control::Said& said) {
    const auto* use = std::get_if<control::InUse>(&said.message);
    const auto* backtraces = std::get_if<control::Backtraces>(&said.message);
    if (std::holds_alternative<control::Exiting>(said.message) || (use != nullptr && !use->open)) {
      signals_.erase(said.who.process);
    } else if (use != nullptr) {
      signals_[said.who.process] = SIGKILL;
    } else if (const int signal = backtraces != nullptr ? BacktraceReader::signal_of(*backtraces) : 0) {
      signals_[said.who.process] = signal;
    }
  }

  std::map<ProcessId, int> signals_;
};

}  // namespace ductile::launcher
