#pragma once

// Takes up a system call again if it was only the parking signal that ended it.

#include <cerrno>

#include "image/hooks/deadlines.hpp"
#include "image/hooks/timespecs.hpp"

namespace ductile::image {

/// Set by note_interruption.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local volatile bool was_only_parked = false;

/// Makes a call that fails with -1 and errno, and `again` for as long as it fails through parking alone.
template <class Call, class Again>
int persist(Call call, Again again) {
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
int persist(Call call) {
  return persist(call, call);
}

/// `call` takes the time to wait, which is null for ever.
template <class Call>
int persist_for(const timespec* duration, Call call) {
  if (duration == nullptr) {
    return persist([&] { return call(nullptr); });
  }
  // The call may write what remains over its argument.
  const timespec whole = *duration;
  const os::Nanoseconds start = os::now();
  return persist([&] { return call(&whole); },
                 [&] {
                   const timespec left = to_timespec(start + to_nanoseconds(whole) - os::now());
                   return call(&left);
                 });
}

/// `call` takes the deadline on the host's clock.
template <class Call>
int persist_until(clockid_t clock, const timespec* time, Call call) {
  const Deadline deadline(clock, time);
  return persist([&] { return call(deadline.on_host()); });
}

}  // namespace ductile::image
