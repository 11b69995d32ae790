#pragma once

#include <optional>

#include "os/clock.hpp"

namespace ductile::launcher {

/// How long a host, or mpiexec, may be silent. Only a job that can go on without a host gains by a quick
/// verdict. Any other would just be lost.
struct HostTimeouts {
  static constexpr os::Nanoseconds default_shortest = 3 * os::second;
  static constexpr os::Nanoseconds default_longest = 600 * os::second;

  /// A time that the user has chosen applies always.
  static HostTimeouts from(std::optional<os::Nanoseconds> chosen) {
    return {chosen.value_or(default_shortest), chosen.value_or(default_longest)};
  }

  /// While the job can recover from the loss of a host.
  os::Nanoseconds shortest = default_shortest;
  /// At all other times.
  os::Nanoseconds longest = default_longest;

  void fields(auto& visit) { visit(shortest, longest); }
};

}  // namespace ductile::launcher
