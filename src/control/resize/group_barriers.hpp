#pragma once

#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "control/resize/pset_rounds.hpp"

namespace ductile::control {

/// Answers MPI_Comm_create_from_group for a group that comes from a versioned set or from several worlds. Its
/// members wait at a barrier until all have called. Callers with different versions of the set are refused,
/// since each would wait for the other.
class GroupBarriers {
 public:
  GroupBarriers(Outbox& out, Membership& members, PsetRounds& rounds)
      : out_(out), members_(members), rounds_(rounds) {}

  void arrive(const Asker& asker, const Meet& request);
  void note_gone(ProcessId process);
  bool withdraw(const Askers& askers);
  /// If that asker waits at a barrier, all who wait there are refused.
  void time_out(const Asker& asker);

  const std::vector<saved::GroupBarrier>& save() const { return open_; }
  void load(const std::vector<saved::GroupBarrier>& saved) { open_ = saved; }

 private:
  using Barrier = saved::GroupBarrier;

  /// Why a new barrier could never be complete, or an empty string.
  std::string obstacle_to(const Meet& terms) const;
  /// Refuses the waiters of each barrier for which `reason_for` gives a reason.
  void refuse_where(FunctionRef<std::string(const Barrier&)> reason_for, ErrorClass error_class);

  Outbox& out_;
  Membership& members_;
  PsetRounds& rounds_;
  std::vector<Barrier> open_;
};

}  // namespace ductile::control
