#pragma once

// The parts of the machine that processors share, as Linux describes them.

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace ductile::os {

struct ResourceType {
  /// As hwloc spells it.
  const char* name;
  /// A text that is the same for the processors of one instance, or nothing where Linux does not tell.
  std::optional<std::string> (*instance_of)(int processor);
};

/// Ordered from the largest to the smallest.
extern const std::array<ResourceType, 6> resource_types;

/// The processors on which the calling thread may run.
std::vector<int> allowed_processors();

/// The one instance of that type within which the calling thread is bound, if there is one.
std::optional<std::string> instance_confined_to(const ResourceType& type);

}  // namespace ductile::os
