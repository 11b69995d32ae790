#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_set>

#include "base/error.hpp"
#include "base/process_set.hpp"
#include "messaging/envelope.hpp"

namespace ductile::messaging {

/// Why an operation has been given up.
enum class FailureCause : std::uint8_t {
  none,
  /// A process that it needs has failed.
  process_failed,
  revoked,
  /// The ranks that it needs are waiting at the entry of the Reinit region, and will not make their calls.
  stalled,
};

inline Error error_for(FailureCause cause) {
  if (cause == FailureCause::revoked) {
    return {ErrorClass::revoked, "the communicator has been revoked"};
  }
  if (cause == FailureCause::stalled) {
    return {ErrorClass::reinit,
            "it waits for ranks that are not going to make this call before they enter the Reinit region; "
            "move it "
            "into the resilient function, or have survivors repeat it in an after_cleanup callback of "
            "MPIX_Reinit_add_callbacks"};
  }
  return {ErrorClass::proc_failed, "a process that it needs has failed"};
}

[[noreturn, gnu::cold]] inline void fail_with(FailureCause cause) {
  throw error_for(cause);
}

inline void require_success(FailureCause cause) {
  if (cause != FailureCause::none) [[unlikely]] {
    fail_with(cause);
  }
}

/// What a process has heard of failures that the job survives without a rollback, and of revoked contexts.
/// Any thread may use it. After a change, call Endpoint::apply_failures on each endpoint.
class KnownFailures {
 public:
  bool any() const { return any_.load(std::memory_order_acquire); }

  /// The controller tells of each failure twice: at once, and again when it is settled. Only then does it
  /// fail the collectives that have not met the failed process themselves.
  void note_failure(const ProcessSet& processes, bool is_settled) {
    const std::lock_guard lock(mutex_);
    failed_ = failed_.followed_by(processes);
    if (is_settled) {
      settled_ = settled_.followed_by(processes);
    }
    any_ = any_ || !processes.empty();
  }

  /// Returns whether the context was not revoked before.
  bool note_revocation(ContextId context) {
    const std::lock_guard lock(mutex_);
    any_ = true;
    return revoked_.insert(context).second;
  }

  /// For a new epoch, in which contexts are used again.
  void forget_revocations() {
    const std::lock_guard lock(mutex_);
    revoked_.clear();
  }

  /// The failed processes, in the order in which they became known.
  ProcessSet failed() const {
    const std::lock_guard lock(mutex_);
    return failed_;
  }

  ProcessSet settled() const {
    const std::lock_guard lock(mutex_);
    return settled_;
  }

  bool has_failed(ProcessId process) const {
    const std::lock_guard lock(mutex_);
    return failed_.contains(process);
  }

  bool is_revoked(ContextId context) const {
    const std::lock_guard lock(mutex_);
    return revoked_.contains(context);
  }

 private:
  std::atomic<bool> any_{false};
  mutable std::mutex mutex_;
  ProcessSet failed_;
  ProcessSet settled_;
  /// A revocation may arrive before its context is made, or after it is gone.
  std::unordered_set<ContextId> revoked_;
};

}  // namespace ductile::messaging
