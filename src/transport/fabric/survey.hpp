#pragma once

#include <string>
#include <vector>

#include "base/fast_network.hpp"

namespace ductile::transport::fabric {

struct Survey {
  /// The networks on which a port could be opened.
  std::vector<FastNetwork> networks;
  /// Why the last one that was wanted could not be opened, if any could not.
  std::string complaint;
};

/// Tries what libfabric offers on this host and `is_wanted` accepts. It is for a process of its own.
Survey survey_networks(bool (*is_wanted)(const FastNetwork&));

}  // namespace ductile::transport::fabric
