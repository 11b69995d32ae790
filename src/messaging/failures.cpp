#include "messaging/failures.hpp"

namespace ductile::messaging {

Error error_for(FailureCause cause) {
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

void fail_with(FailureCause cause) {
  throw error_for(cause);
}

void KnownFailures::note_failure(const ProcessSet& processes, bool is_settled) {
  const std::lock_guard lock(mutex_);
  failed_ = failed_.followed_by(processes);
  if (is_settled) {
    settled_ = settled_.followed_by(processes);
  }
  any_ = any_ || !processes.empty();
}

bool KnownFailures::note_revocation(ContextId context) {
  const std::lock_guard lock(mutex_);
  any_ = true;
  return revoked_.insert(context).second;
}

void KnownFailures::forget_revocations() {
  const std::lock_guard lock(mutex_);
  revoked_.clear();
}

ProcessSet KnownFailures::failed() const {
  const std::lock_guard lock(mutex_);
  return failed_;
}

ProcessSet KnownFailures::settled() const {
  const std::lock_guard lock(mutex_);
  return settled_;
}

bool KnownFailures::has_failed(ProcessId process) const {
  const std::lock_guard lock(mutex_);
  return failed_.contains(process);
}

bool KnownFailures::is_revoked(ContextId context) const {
  const std::lock_guard lock(mutex_);
  return revoked_.contains(context);
}

}  // namespace ductile::messaging
