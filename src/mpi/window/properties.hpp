#pragma once

#include <string_view>

#include "mpi/window/win.hpp"

namespace ductile::mpi {

void win_get_group(const Win& win, HandleOf<Group>& group);
void win_get_info(Win& win, HandleOf<Info>& info_used);
void win_set_info(Win& win, const Info* info);

}  // namespace ductile::mpi
