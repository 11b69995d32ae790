#pragma once

// Repeats a waiting system call that only the parking signal has interrupted, so that the program does not
// see EINTR.

#include <cerrno>

#include "image/hooks/deadlines.hpp"
#include "image/hooks/timespecs.hpp"

namespace ductile::image {

/// Whether no other signal than the parking signal has interrupted the call. note_interruption (sleeps.hpp)
/// sets it.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local volatile bool was_only_parked = false;

/// Runs `call`, which fails with -1 and errno. Then runs `again` for as long as only parking interrupts the
/// wait.
template <class Call, class Again>
int resume_wait(Call call, Again again) {
  const int earlier_error = errno;
  was_only_parked = false;
  int result = call();
  while (result == -1 && errno == EINTR && was_only_parked) {
    was_only_parked = false;
    errno = earlier_error;
    result = again();
  }
  return result;
}

template <class Call>
int resume_wait(Call call) {
  return resume_wait(call, call);
}

/// For a wait with a duration. `call` takes the time that is left, or null to wait for ever.
template <class Call>
int resume_wait_for(const timespec* duration, Call call) {
  if (duration == nullptr) {
    return resume_wait([&] { return call(nullptr); });
  }
  // The call may write what remains over its argument.
  const timespec whole = *duration;
  const os::Nanoseconds start = os::now();
  return resume_wait([&] { return call(&whole); },
                     [&] {
                       const timespec left = to_timespec(start + to_nanoseconds(whole) - os::now());
                       return call(&left);
                     });
}

/// For a wait with a deadline. `call` takes the deadline on the host's clock.
template <class Call>
int resume_wait_until(clockid_t clock, const timespec* time, Call call) {
  const Deadline deadline(clock, time);
  return resume_wait([&] { return call(deadline.on_host()); });
}

}  // namespace ductile::image
