#pragma once

#include "mpi/group/members.hpp"
#include "mpi/lifecycle/session.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

/// The member and the session that a group or communicator belongs to. Objects derived from it inherit this.
struct Provenance {
  /// The member that holds it: "the calling process" in the standard's words. Null for the empty group.
  LocalMember* local_member = nullptr;
  /// Null in the world model.
  Ref<Session> session;
  /// Whether the program has said that threads may use these objects at the same time.
  bool is_concurrent = false;
  /// Null for the member that the process itself is.
  Ref<MemberSlot> slot;
};

/// The process itself, in that session or, without one, in the world model.
Provenance process_provenance(Session* session);

/// Whether the two belong to different members of this process. An empty group belongs to none.
inline bool are_aliased(const Provenance& one, const Provenance& other) {
  return one.local_member != nullptr && other.local_member != nullptr &&
         one.local_member != other.local_member;
}

/// Fails if the arguments of those names come from different sessions, or only one from the world model.
void require_same_session(const Provenance& one, const char* one_name, const Provenance& other,
                          const char* other_name, ErrorClass error_class);
/// Fails if the session or world model that the group of that name comes from has been finalized.
void require_open(const Provenance& provenance, const char* argument);

class Group final : public Object {
 public:
  Group(Members roster, Provenance provenance, std::uint32_t version = 0);
  ~Group() override;

  const Members& roster() const { return roster_; }
  Rank size() const { return roster_->size(); }
  const Provenance& provenance() const { return provenance_; }
  /// The version of the process set that the group comes straight from, or 0.
  std::uint32_t version() const { return version_; }
  ErrorScope* error_scope() override;

 private:
  Members roster_;
  Provenance provenance_;
  std::uint32_t version_;
};

/// A handle to a new group, or MPI_GROUP_EMPTY.
HandleOf<Group> publish_group(const Members& members, const Provenance& provenance);

void add_predefined_groups(ObjectTable& objects);

}  // namespace ductile::mpi
