#include "os/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace ductile::os {

constinit detail::SystemCall* detail::timed_system_call = ::syscall;

void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected, std::uint32_t mask,
                std::optional<Nanoseconds> deadline) {
  const Nanoseconds time = std::max<Nanoseconds>(deadline.value_or(0), 0);
  const timespec until{time / second, time % second};
  detail::timed_system_call(SYS_futex, &word, FUTEX_WAIT_BITSET, expected, deadline ? &until : nullptr,
                            nullptr, mask);
}

void futex_wake(const std::atomic<std::uint32_t>& word, std::uint32_t mask) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, INT_MAX, nullptr, nullptr, mask);
}

}  // namespace ductile::os
