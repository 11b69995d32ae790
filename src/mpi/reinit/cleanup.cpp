#include "mpi/reinit/cleanup.hpp"

#include "mpi/comm/comm.hpp"
#include "mpi/file/manipulation.hpp"
#include "mpi/job/process.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/window/win.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

void retire_all_handles(Object& object) {
  while (object.is_published()) {
    ObjectTable::retire(object);
  }
}

/// The owner is a Comm or a Win.
template <class Owner>
void free_all() {
  for (const Ref<Object>& object : the_objects->published(kind_of<Owner>)) {
    static_cast<Owner&>(*object).attributes().remove_all_regardless(*object);
    retire_all_handles(*object);
  }
}

void free_groups_holding(const ProcessSet& departed) {
  for (const Ref<Object>& object : the_objects->published(Kind::group)) {
    if (!static_cast<const Group&>(*object).roster()->processes().within(departed).empty()) {
      retire_all_handles(*object);
    }
  }
}

void free_old_epoch() {
  // These go first, because their delete callbacks may free what comes after.
  free_all<Win>();
  // A delete callback may free other communicators, or even duplicate one, which needs no message.
  while (!the_objects->published(Kind::comm).empty()) {
    free_all<Comm>();
  }
  for (RequestPool* pool : local_members().request_pools()) {
    pool->clear();
  }
  abandon_files();
  for (const Kind kind : {Kind::message, Kind::thread_comm}) {
    for (const Ref<Object>& object : the_objects->published(kind)) {
      retire_all_handles(*object);
    }
  }
  for (const Ref<Object>& session : the_objects->published(Kind::session)) {
    static_cast<Session&>(*session).send_buffer().drop_messages();
  }
  the_send_buffer->drop_messages();
  the_leftover_sends->drop_messages();
  this_process().store().reset();
}

}  // namespace

void delete_attributes_of_old_epoch() {
  for (const Ref<Object>& window : the_objects->published(Kind::win)) {
    static_cast<Win&>(*window).attributes().remove_all_regardless(*window);
  }
  for (const Ref<Object>& comm : the_objects->published(Kind::comm)) {
    static_cast<Comm&>(*comm).attributes().remove_all_regardless(*comm);
  }
}

void begin_next_epoch() {
  runtime::ReinitRegion& region = this_process().region();
  const ProcessSet old_world = region.world().members;
  free_old_epoch();
  region.resume();
  if (const ProcessSet departed = old_world.without(region.world().members); !departed.empty()) {
    free_groups_holding(departed);
  }
  comm_world().reset(world_roster());
  comm_self().reset(self_roster());
}

}  // namespace ductile::mpi
