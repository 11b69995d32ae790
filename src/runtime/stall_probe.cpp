#include "runtime/stall_probe.hpp"

#include "runtime/process.hpp"

namespace ductile::runtime {

control::Stall StallProbe::look(LockedEndpoints& locked, Epoch epoch) {
  // Another thread of the program may yet send what the call is waiting for.
  constexpr os::Nanoseconds patience_with_threads = 10 * os::second;
  const ReinitRegion& region = process_.region();
  const bool has_backlog = locked.async_progress();
  const transport::Traffic traffic = locked.traffic(ProcessSet::whole_job(job_of(process_.id())));
  const auto wait = process_.endpoints().main().wait_registry().of(region.awaited_thread());
  const auto last = std::exchange(last_, std::nullopt);
  if (!wait || has_backlog || region.has_failure() || locked.is_unsettled() ||
      process_.pending_queries().has_timed_query()) {
    return {epoch};
  }
  last_ = {os::now(), wait->since, traffic};
  // The waiting thread counts as stuck only if, by the next look, it has woken and found nothing to do.
  locked.wake();
  const bool is_stuck =
      last && last->waiting_since == wait->since && last->traffic == traffic && wait->last_quiet > last->time;
  const bool is_alone = region.stands_at_entry() || !process_.has_several_threads();
  return {epoch, is_stuck && (is_alone || last_->time - wait->since > patience_with_threads), traffic.sent,
          traffic.received};
}

void StallProbe::release(LockedEndpoints& locked) {
  if (!process_.region().stands_at_entry()) {
    locked.abandon_stalled();
    process_.pending_queries().refuse_all(messaging::error_for(messaging::FailureCause::stalled));
  }
}

}  // namespace ductile::runtime
