#pragma once

#include "collective/schedule/team.hpp"

namespace ductile::mpi {

/// Collective. Tells each member where the others on its host are bound. The result is null where they are so
/// few that it would change no algorithm.
Ref<const collective::HardwareTree> survey_hardware(const collective::Team& team, Tag tag);

}  // namespace ductile::mpi
