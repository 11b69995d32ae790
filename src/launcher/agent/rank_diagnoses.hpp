#pragma once

#include <functional>

#include "launcher/agent/orders.hpp"

namespace ductile::launcher {

/// Takes the messages of control/protocol/diagnosis_messages.hpp from a host's ranks.
class RankDiagnoses {
 public:
  explicit RankDiagnoses(std::function<void(AgentReport)> report) : report_(std::move(report)) {}

  bool try_to_hear(const control::Said& said) {
    const ProcessId process = said.who.process;
    if (const auto* activity = std::get_if<control::Activity>(&said.message)) {
      statuses_[process].activity = *activity;
    } else if (const auto* profile = std::get_if<control::RankProfile>(&said.message)) {
      report_(RankProfiled{process, *profile});
    } else if (const auto* backtraces = std::get_if<control::Backtraces>(&said.message)) {
      BacktraceReader::signal_of(*backtraces) != 0
          ? report_(RankCrashed{process, reader_.read_crash(*backtraces)})
          : void(statuses_[process].stacks = reader_.fold(*backtraces));
    } else {
      return false;
    }
    return true;
  }

  /// What the rank has added to its Status.
  RankStatus status_of(ProcessId process) { return statuses_[process]; }

  /// Drops the statuses and the symbol tables. The tables take much memory, and their files may change.
  void forget() {
    statuses_.clear();
    reader_ = {};
  }

 private:
  std::function<void(AgentReport)> report_;
  BacktraceReader reader_;
  std::map<ProcessId, RankStatus> statuses_;
};

}  // namespace ductile::launcher
