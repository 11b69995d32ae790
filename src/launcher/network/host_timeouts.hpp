#pragma once

#include <optional>

#include "os/clock.hpp"

namespace ductile::launcher {

/// How long a host, or mpiexec, may be silent before it counts as lost. Only a job that can recover gains
/// from a short time-out. Any other job ends with the loss, so it had better wait.
struct HostTimeouts {
  static constexpr os::Nanoseconds default_shortest = 3 * os::second;
  static constexpr os::Nanoseconds default_longest = 600 * os::second;

  /// A time-out that the user has chosen replaces both.
  static HostTimeouts from(std::optional<os::Nanoseconds> chosen) {
    return {chosen.value_or(default_shortest), chosen.value_or(default_longest)};
  }

  /// In force while the job can recover from the loss of a host.
  os::Nanoseconds shortest = default_shortest;
  /// In force at all other times.
  os::Nanoseconds longest = default_longest;
};

}  // namespace ductile::launcher
