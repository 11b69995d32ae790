#include "mpi/init/world_model.hpp"

#include "mpi/comm/comm.hpp"
#include "mpi/comm/remote_group.hpp"
#include "mpi/init/sessions.hpp"
#include "mpi/job/process.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/member/member_table.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

using Phase = WorldModel::Phase;

WorldModel& running_world() {
  WorldModel& world = *the_world_model;
  const Phase phase = world.phase;
  if (phase != Phase::running) {
    fail(ErrorClass::other, "{}",
         phase == Phase::finalized ? "MPI_Finalize has already been called" : "MPI_Init has not been called");
  }
  return world;
}

/// The controller tells communicators apart by their ids, so each world needs its own. The world of a Reinit
/// region keeps its id when its members change.
ContextId context_of_world() {
  const control::Welcome& welcome = this_process().welcome();
  return derive_context(world_context,
                        welcome.arrival == control::Arrival::for_region ? 0 : number(welcome.world.name));
}

void add_predefined_comm(Handle handle, ContextId context, Ref<const messaging::Roster> roster) {
  auto* comm =
      new Comm(process_provenance(nullptr), context, std::move(roster), nullptr, Ref(&initial_errhandler()));
  comm->name().set(constant::name_of(handle));
  if (this_process().welcome().arrival == control::Arrival::for_region) {
    comm->reset(comm->team().local);
  }
  the_objects->add_predefined(handle, *comm);
  the_world_model->predefined_comms.push_back(comm);
}

void connect_to_parents() {
  const auto& parents = this_process().welcome().parents;
  if (!parents) {
    return;
  }
  const Members remote = make_ref<messaging::Roster>(parents->members);
  prepare_to_reach(*remote);
  const Ref<Comm> comm =
      comm_world().make_child(ContextId{parents->context}, comm_world().team().local, remote);
  comm->name().set("MPI_COMM_PARENT");
  the_world_model->parent = publish(comm).value;
}

/// Once every rank is here, each has all that it is going to receive. So nothing else needs waiting for, and
/// a message that nobody wants cannot hang the job. The controller holds this barrier, since it knows who has
/// failed or is leaving.
void wait_for_all_ranks() {
  if (!this_process().has_agent()) {
    return;
  }
  runtime::ControllerQuery barrier(this_process(), comm_world().endpoint(),
                                   {.question = control::Finalize{}});
  local_members().wait_on_all([&] { return barrier.is_answered(); }, [] { return messaging::Awaited{}; });
  // Processes that took no part in the barrier may still be receiving from this one.
  if (barrier.reply<control::Finalized>().is_leaving || has_had_peers_outside_world()) {
    comm_world().send_buffer().flush();
    finish_sending(nullptr);
  }
}

}  // namespace

void init(int* argc, char*** argv) {
  int provided = 0;
  init_thread(argc, argv, constant::thread_single, provided);
}

void init_thread(int* /*argc*/, char*** /*argv*/, int required, int& provided) {
  WorldModel& world = *the_world_model;
  Phase phase = Phase::uninitialized;
  if (!world.phase.compare_exchange_strong(phase, Phase::starting)) {
    fail(ErrorClass::other,
         "MPI_Init can be called once in a process; sessions can be opened again and again");
  }
  the_lifecycle->add_user();
  world.thread_level = required;
  world.main_thread = std::this_thread::get_id();
  add_predefined_comm(constant::comm_world, context_of_world(), world_roster());
  add_predefined_comm(constant::comm_self, derive_context(self_context, number(this_process().id())),
                      self_roster());
  world.phase = Phase::running;
  connect_to_parents();
  provided = required;
}

void finalize() {
  WorldModel& world = running_world();
  for (Comm* comm : {&comm_self(), &comm_world()}) {
    comm->attributes().remove_all(*comm);
  }
  wait_for_all_ranks();
  the_objects->withdraw_predefined(constant::comm_world);
  the_objects->withdraw_predefined(constant::comm_self);
  world.phase = Phase::finalized;
  the_lifecycle->remove_user();
}

void initialized(bool& flag) {
  flag = the_world_model->phase >= Phase::running;
}

void finalized(bool& flag) {
  flag = the_world_model->phase == Phase::finalized;
}

void query_thread(int& provided) {
  const WorldModel& world = *the_world_model;
  // Without the world model there are only sessions, and those may always be used concurrently.
  this_process();
  provided = world.phase == Phase::running ? world.thread_level : constant::thread_multiple;
}

void is_thread_main(bool& flag) {
  flag = running_world().main_thread == std::this_thread::get_id();
}

void abort(HandleOf<Comm> /*comm*/, int errorcode) {
  abort_job(errorcode, fmt::format("MPI_Abort was called with the code {}", errorcode));
}

}  // namespace ductile::mpi
