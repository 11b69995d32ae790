#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Brings all communication to rest, and starts it again on a new attachment. What happens in between is up
/// to the owner: `drained` says when the job is at rest, and `attach` goes on from there.
class QuiesceRound {
 public:
  bool under_way() const { return state_ != State::idle; }
  std::uint32_t completed() const { return completed_; }

  /// The participants are all the job's connected processes. No round may be under way.
  void begin(const ProcessSet& participants, Actions& actions);
  /// The asker is told when the round under way is over.
  void notify(ProcessId asker) { askers_.push_back(asker); }
  /// Whether some rank has asked for this round.
  bool has_askers() const { return !askers_.empty(); }
  /// True once nothing is in flight in the whole job.
  bool drained(ProcessId process, const Drained& report);
  bool has_heard_from(ProcessId process) const { return reports_.contains(process); }
  std::uint64_t frames_in_flight() const { return in_flight_; }

  /// The ranks are going to drop their attachment, so only `attach` can end the round.
  void hold() { state_ = State::held; }
  bool is_held() const { return state_ == State::held; }

  void attach(Attachment attachment, Actions& actions);
  void attached(ProcessId process, std::uint32_t round, Actions& actions);
  void disconnected(ProcessId process, Actions& actions);
  /// Ends the round. While it is draining, the old attachment stands.
  void resume(Actions& actions);

  /// Ends the round without Resume, for a rollback.
  void cancel(Actions& actions);

  void fields(auto& visit) {
    visit(size_, state_, round_, completed_, askers_, reports_, in_flight_, attached_);
  }

 private:
  enum class State : std::uint8_t { idle, draining, attaching, held };

  void stop_waiting_for(ProcessId process, Actions& actions);

  std::uint32_t size_ = 0;
  State state_ = State::idle;
  std::uint32_t round_ = 0;
  std::uint32_t completed_ = 0;
  std::vector<ProcessId> askers_;
  std::map<ProcessId, Drained> reports_;
  /// Frames sent less frames received, over all reports.
  std::uint64_t in_flight_ = 0;
  std::set<ProcessId> attached_;
};

}  // namespace ductile::control
