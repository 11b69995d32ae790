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

Error error_for(FailureCause cause);
[[noreturn, gnu::cold]] void fail_with(FailureCause cause);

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
  void note_failure(const ProcessSet& processes, bool is_settled);
  /// Returns whether the context was not revoked before.
  bool note_revocation(ContextId context);
  /// For a new epoch, in which contexts are used again.
  void forget_revocations();

  /// The failed processes, in the order in which they became known.
  ProcessSet failed() const;
  ProcessSet settled() const;
  bool has_failed(ProcessId process) const;
  bool is_revoked(ContextId context) const;

 private:
  std::atomic<bool> any_{false};
  mutable std::mutex mutex_;
  ProcessSet failed_;
  ProcessSet settled_;
  /// A revocation may arrive before its context is made, or after it is gone.
  std::unordered_set<ContextId> revoked_;
};

}  // namespace ductile::messaging
