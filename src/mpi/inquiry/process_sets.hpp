#pragma once

// From the names of process sets to what they hold.

#include <string>
#include <string_view>
#include <vector>

#include "control/protocol/questions.hpp"
#include "mpi/info/info.hpp"

namespace ductile::mpi {

inline constexpr const char* world_set = "mpi://WORLD";
inline constexpr const char* self_set = "mpi://SELF";

/// The name by which the controller knows a set. mpi://WORLD and mpi://SELF mean different sets in different
/// processes, so they are translated.
std::string job_wide_name(std::string_view name);

/// It fails if there is no such set.
control::Description describe_set(std::string_view name);
Info::Entries info_of(const control::Description& set);

}  // namespace ductile::mpi
