#include "mpi/group/group.hpp"

#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

std::string describe(const Provenance& provenance) {
  return provenance.session ? fmt::format("the session {:#x}", number(provenance.session->handle()))
                            : "the world model";
}

}  // namespace

Provenance process_provenance(Session* session) {
  const int level = session != nullptr ? session->thread_level() : the_world_model->thread_level;
  return {&main_member(), Ref(session), level == constant::thread_multiple};
}

void require_same_session(const Provenance& one, const char* one_name, const Provenance& other,
                          const char* other_name, ErrorClass error_class) {
  if (one.local_member != nullptr && other.local_member != nullptr && one.session != other.session) {
    fail(error_class, "{} comes from {} and {} from {}, and one call cannot mix the two", one_name,
         describe(one), other_name, describe(other));
  }
}

void require_open(const Provenance& provenance, const char* argument) {
  const bool is_open = provenance.session ? provenance.session->is_published()
                                          : the_world_model->phase == WorldModel::Phase::running;
  if (!is_open) {
    fail(ErrorClass::group, "{} comes from {}, which has been finalized", argument, describe(provenance));
  }
}

Group::Group(Members roster, Provenance provenance, std::uint32_t version)
    : Object(Kind::group),
      roster_(std::move(roster)),
      provenance_(std::move(provenance)),
      version_(version) {}

Group::~Group() = default;

ErrorScope* Group::error_scope() {
  return provenance_.session.get();
}

HandleOf<Group> publish_group(const Members& members, const Provenance& provenance) {
  return members->size() > 0 ? publish(make_ref<Group>(members, provenance))
                             : HandleOf<Group>{constant::group_empty};
}

void add_predefined_groups(ObjectTable& objects) {
  objects.add_predefined(constant::group_empty, *new Group(make_ref<messaging::Roster>(ProcessId{}, 0), {}));
}

}  // namespace ductile::mpi
