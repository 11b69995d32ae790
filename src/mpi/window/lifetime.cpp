#include "mpi/window/lifetime.hpp"

#include "base/error_of.hpp"
#include "mpi/comm/collective_call.hpp"
#include "mpi/environment/memory.hpp"
#include "mpi/window/synchronisation.hpp"
#include "mpi/window/win.hpp"

namespace ductile::mpi {
namespace {

Bytes checked_window_size(Count size) {
  if (size < 0) {
    fail(ErrorClass::size, "size is {}, and must not be negative", size);
  }
  return static_cast<Bytes>(size);
}

WinParameters checked_parameters(int flavor, Count size, Count unit) {
  if (unit <= 0) {
    fail(ErrorClass::disp, "disp_unit is {}, and must be positive", unit);
  }
  return {.flavor = flavor, .size = checked_window_size(size), .unit = unit};
}

/// The arguments are checked before this: a call that is refused takes no context, so it can be made again.
Win& make_window(Comm& parent, const WinParameters& parameters, const Info* info, HandleOf<Win>& handle) {
  require_intra(parent, "comm");
  const ContextId context = parent.next_child_context();
  // This communicates on the parent, so that revoking the parent ends the call at every rank.
  WinMemory memory = set_up_memory(parent, parameters);
  const Ref<Comm> comm = parent.make_child(context, parent.team().local);
  const bool has_gaps = memory.has_gaps;
  const auto win = make_ref<Win>(comm, parameters.flavor, std::move(memory));
  win->hints().update(info);
  if (parameters.flavor == constant::win_flavor_shared) {
    win->hints().add_fixed("alloc_shared_noncontig", has_gaps ? "true" : "false");
  }
  const HandleOf<Win> published = publish(win);
  win->engine().open();
  handle = published;
  return *win;
}

rma::AttachedMemory& attached_memory_of(const Win& win) {
  if (win.attached() == nullptr) {
    fail(ErrorClass::rma_flavor, "win is {:#x}, which does not come from MPI_Win_create_dynamic",
         number(win.handle()));
  }
  return *win.attached();
}

}  // namespace

void win_create(void* base, Count size, Count disp_unit, const Info* info, Comm& comm, HandleOf<Win>& win) {
  WinParameters parameters = checked_parameters(constant::win_flavor_create, size, disp_unit);
  if (base == nullptr && size != 0) {
    fail(ErrorClass::arg, "base is a null pointer, and size is {}", size);
  }
  parameters.base = base;
  make_window(comm, parameters, info, win);
}

void win_allocate(Count size, Count disp_unit, const Info* info, Comm& comm, void*& base,
                  HandleOf<Win>& win) {
  WinParameters parameters = checked_parameters(constant::win_flavor_allocate, size, disp_unit);
  parameters.alignment = alignment_in(info);
  base = make_window(comm, parameters, info, win).own().exposed.base;
}

void win_allocate_shared(Count size, Count disp_unit, const Info* info, Comm& comm, void*& base,
                         HandleOf<Win>& win) {
  WinParameters parameters = checked_parameters(constant::win_flavor_shared, size, disp_unit);
  parameters.alignment = alignment_in(info);
  parameters.allows_gaps = hint(info, "alloc_shared_noncontig") == "true";
  base = make_window(comm, parameters, info, win).own().exposed.base;
}

void win_create_dynamic(const Info* info, Comm& comm, HandleOf<Win>& win) {
  make_window(comm, {.flavor = constant::win_flavor_dynamic}, info, win);
}

void win_free(HandleOf<Win>& handle) {
  const Ref win(&resolve(handle, "win"));
  const CollectiveCall call(win->comm());
  rma::Engine& engine = win->engine();
  if (const messaging::Access access(win->endpoint()); !engine.is_broken()) {
    win->epochs().require_closed();
  }
  win->attributes().remove_all(*win);
  const std::optional<Error> error = error_of([&] {
    complete_all_transfers(*win);
    win->comm().collectives().barrier();
  });
  if (error && !engine.is_broken()) {
    throw Error(*error);
  }
  engine.close();
  retire(handle, "win");
  if (error) {
    throw ScopedError(*error, win);
  }
}

void win_shared_query(Win& win, Rank rank, Count& size, Count& disp_unit, void*& base) {
  if (win.flavor() == constant::win_flavor_dynamic) {
    fail(ErrorClass::rma_flavor, "win is {:#x}, which is a dynamic window", number(win.handle()));
  }
  const rma::Engine& engine = win.engine();
  if (!win.is_real_rank(rank, "rank")) {
    rank = 0;
    while (rank < engine.size() - 1 && engine.target(rank).exposed.size == 0) {
      ++rank;
    }
  }
  const rma::Target& target = engine.target(rank);
  // Only a shared window keeps its members on one host, so no other kind of window may give out a peer's
  // address.
  size = target.is_always_direct ? static_cast<Count>(target.exposed.size) : 0;
  disp_unit = target.unit;
  base = target.is_always_direct ? target.exposed.base : nullptr;
}

void win_attach(Win& win, void* base, Count size) {
  attached_memory_of(win).attach(base, checked_window_size(size));
}

void win_detach(Win& win, const void* base) {
  attached_memory_of(win).detach(base);
}

}  // namespace ductile::mpi
