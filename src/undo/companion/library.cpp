// The companion library. The audit module loads it into each process of a job that starts without an MPI
// library.

#include "image/capture/companion.hpp"
#include "undo/capture/hook_watcher.hpp"

namespace {

constinit bool is_prepared = false;

[[gnu::constructor]] void load_library() {
  ductile::undo::prepare_to_be_saved();
  is_prepared = true;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] bool ductile_withdraw_companion() {
  if (!is_prepared) {
    return true;
  }
  if (!ductile::image::try_to_withdraw_from_process()) {
    return false;
  }
  ductile::image::stop_answering_doorbell();
  is_prepared = false;
  return true;
}
