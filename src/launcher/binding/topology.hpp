#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/ids.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Processors by the kernel's numbers, in rising order.
using Processors = std::vector<unsigned>;

struct HardwareThread {
  unsigned processor = 0;
  /// For each level, a number that all the threads in the same part share.
  std::array<unsigned, number(Level::host) + 1> parts{};

  unsigned part(Level level) const { return parts[number(level)]; }
};

/// Hardware threads, with neighbours next to each other.
using Topology = std::vector<HardwareThread>;

/// The part of the host that the launcher's own affinity mask allows.
class Machine {
 public:
  /// This host, in as much detail as the options need.
  explicit Machine(const PlacementOptions& options);
  /// A made-up machine, for tests.
  explicit Machine(Topology topology);

  /// Leaves only these processors to give out.
  void confine_to(Processors processors);
  bool is_confined() const { return is_confined_; }
  const Processors& processors() const { return allowed_; }
  std::size_t processor_count() const { return allowed_.size(); }
  /// The first call loads hwloc, which takes a millisecond or more.
  const Topology& topology();

 private:
  Processors allowed_;
  bool with_caches_ = false;
  bool is_confined_ = false;
  std::optional<Topology> topology_;
};

}  // namespace ductile::launcher
