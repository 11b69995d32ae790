#pragma once

#include <string_view>

#include "mpi/window/win.hpp"

namespace ductile::mpi {

inline void win_get_group(const Win& win, HandleOf<Group>& group) {
  group = publish_group(win.comm().team().local, win.comm().provenance());
}

inline void win_get_info(Win& win, HandleOf<Info>& info_used) {
  info_used = publish(make_ref<Info>(win.hints().entries()));
}

inline void win_set_info(Win& win, const Info* info) {
  win.hints().update(info);
}

}  // namespace ductile::mpi
