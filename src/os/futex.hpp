#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "os/clock.hpp"

namespace ductile::os {

namespace detail {
using SystemCall = long(long, ...);

/// Makes a system call whose deadline is a time of os::now. A process that can be saved puts a function here
/// that converts the deadline to the host's clock, and does so again if a restart falls within the wait.
extern SystemCall* timed_system_call;
}  // namespace detail

/// Sleeps while `word` holds `expected`, until a wake whose mask shares a bit with `mask`. It may return for
/// no reason. The word may be in shared memory.
void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected, std::uint32_t mask,
                std::optional<Nanoseconds> deadline);

void futex_wake(const std::atomic<std::uint32_t>& word, std::uint32_t mask);

}  // namespace ductile::os
