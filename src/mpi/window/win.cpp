#include "mpi/window/win.hpp"

#include <utility>

#include "mpi/binding/abi_profile.hpp"

namespace ductile::mpi {
namespace {

Ref<Errhandler> fatal_handler() {
  return Ref(&resolve(HandleOf<Errhandler>{constant::errors_are_fatal}, "errhandler"));
}

}  // namespace

Win::Win(Ref<Comm> comm, int flavor, WinMemory memory)
    : ErrorScope(Kind::win, fatal_handler()),
      comm_(std::move(comm)),
      flavor_(flavor),
      memory_(std::move(memory)),
      epochs_(comm_->size()),
      engine_({comm_->team(), comm_->failure_state()}, std::move(memory_.targets)),
      predefined_{.size = static_cast<std::intptr_t>(own().exposed.size),
                  .unit = std::in_range<int>(own().unit) ? static_cast<int>(own().unit) : constant::undefined,
                  .flavor = the_abi->window_flavor_to_abi(flavor),
                  .model = the_abi->unified_window_model} {}

void Win::require_null_rank(Rank rank, const char* argument) const {
  if (rank != constant::proc_null) {
    fail(ErrorClass::rank, "{} is {}, and the window has ranks 0 to {}", argument, the_abi->rank_to_abi(rank),
         engine_.size() - 1);
  }
}

std::optional<void*> Win::predefined_attribute(int keyval) {
  switch (keyval) {
    case constant::win_base:
      return own().exposed.base;
    case constant::win_size:
      return &predefined_.size;
    case constant::win_disp_unit:
      return &predefined_.unit;
    case constant::win_create_flavor:
      return &predefined_.flavor;
    case constant::win_model:
      return &predefined_.model;
    default:
      return std::nullopt;
  }
}

}  // namespace ductile::mpi
