#include "mpi/reinit/reinit.hpp"

#include "mpi/binding/addresses.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/job/process.hpp"
#include "mpi/reinit/recovery.hpp"
#include "runtime/process.hpp"
#include "runtime/tool_chain.hpp"

namespace ductile::mpi {
namespace {

void require_world_model() {
  comm_world();
}

void require_unconnected() {
  const control::Arrival arrival = this_process().welcome().arrival;
  if (arrival == control::Arrival::spawned || arrival == control::Arrival::added) {
    fail(ErrorClass::reinit, "a process that was spawned, or added to a process set, cannot use Reinit");
  }
  for (const Ref<Object>& object : the_objects->published(Kind::comm)) {
    if (!static_cast<const Comm&>(*object)
             .processes()
             .without(this_process().region().world().members)
             .empty()) {
      fail(ErrorClass::reinit,
           "Reinit cannot be used while the process is connected to others than those of "
           "MPI_COMM_WORLD; disconnect first");
    }
  }
}

void run_function(ReinitFunction* function, void* data, Recovery::Style style) {
  Recovery& recovery = *the_recovery;
  recovery.run_region([&] { recovery.call_program(function, data); }, style);
}

}  // namespace

void reinit(ReinitFunction* resilient_fn, void* data) {
  require_non_null(resilient_fn, "resilient_fn");
  const Ref<Errhandler> handler = comm_world().errhandler();
  if (!handler->is_for_reinit()) {
    fail(ErrorClass::reinit,
         "the error handler of MPI_COMM_WORLD must be MPIX_ERRORS_REINIT_SYNC or MPIX_ERRORS_REINIT_ASYNC");
  }
  const bool is_asynchronous = handler->handle() == constant::errors_reinit_async;
  run_function(resilient_fn, data,
               {.own_code = is_asynchronous ? reinterpret_cast<const void*>(resilient_fn) : nullptr});
}

void reinit_throwing(ReinitFunction* resilient_fn, void* data, void (*thrower)()) {
  require_non_null(resilient_fn, "resilient_fn");
  require_non_null(thrower, "thrower");
  require_world_model();
  require_unconnected();
  run_function(resilient_fn, data, {.thrower = thrower});
}

void test_failure() {
  the_recovery->test_failure();
}

void reinit_state(int& state, int& epoch) {
  state = the_recovery->state();
  epoch = static_cast<int>(number(this_process().region().epoch()));
}

void reinit_fault() {
  if (!the_recovery->is_in_region() || !this_process().region().has_opened()) {
    fail(ErrorClass::reinit, "there is nothing to roll back to outside the Reinit region");
  }
  this_process().region().declare_fault();
  test_failure();
}

void reinit_add_callbacks(ReinitFunction* before_cleanup, ReinitFunction* after_cleanup, void* data) {
  const auto* code = reinterpret_cast<const void*>(after_cleanup != nullptr ? after_cleanup : before_cleanup);
  const runtime::ToolChain* tools = runtime::the_tool_chain;
  the_recovery->add_callbacks(
      {before_cleanup, after_cleanup, data, tools != nullptr ? tools->owner_of(code) : 0});
}

int run_restart_point(int argc, char** argv, RestartPoint* point) {
  require_non_null(point, "point");
  require_world_model();
  require_unconnected();
  Recovery& recovery = *the_recovery;
  int result = 0;
  recovery.run_region([&] { result = recovery.call_program(point, argc, argv, recovery.state()); },
                      {.own_code = reinterpret_cast<const void*>(point)});
  return result;
}

void restart_point_state(int& state) {
  state = the_recovery->state();
}

void comm_set_errhandler(Comm& comm, Errhandler& errhandler) {
  if (errhandler.is_for_reinit()) {
    require_unconnected();
  }
  comm.set_errhandler(errhandler);
}

}  // namespace ductile::mpi
