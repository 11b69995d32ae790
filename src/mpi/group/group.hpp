#pragma once

#include "mpi/group/members.hpp"
#include "mpi/lifecycle/session.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

/// Where a group or communicator comes from, and passes on to what is derived from it.
struct Origin {
  /// The endpoint that holds it: "the calling process" in the standard's words. Null for the empty group.
  LocalMember* home = nullptr;
  /// Null in the world model.
  Ref<Session> session;
  /// Whether the program has said that threads may use these objects at the same time.
  bool is_concurrent = false;
  /// Null for the member that the process itself is.
  Ref<MemberSlot> slot;
};

/// The process itself, in that session or, without one, in the world model.
Origin process_origin(Session* session);

/// Whether the two belong to different endpoints. An empty group belongs to none.
inline bool are_aliased(const Origin& one, const Origin& other) {
  return one.home != nullptr && other.home != nullptr && one.home != other.home;
}

/// Fails if the arguments of those names come from different sessions, or only one from the world model.
void require_same_session(const Origin& one, const char* one_name, const Origin& other,
                          const char* other_name, ErrorClass error_class);
/// Fails if the session or world model that the group of that name comes from has been finalized.
void require_open(const Origin& origin, const char* argument);

class Group final : public Object {
 public:
  Group(Members roster, Origin origin, std::uint32_t version = 0);
  ~Group() override;

  const Members& roster() const { return roster_; }
  Rank size() const { return roster_->size(); }
  const Origin& origin() const { return origin_; }
  /// That of the process set that it comes straight from, or 0 if that has none.
  std::uint32_t version() const { return version_; }
  ErrorScope* error_scope() override;

 private:
  Members roster_;
  Origin origin_;
  std::uint32_t version_;
};

/// A handle to a new group, or MPI_GROUP_EMPTY.
HandleOf<Group> publish_group(const Members& members, const Origin& origin);

void add_predefined_groups(ObjectTable& objects);

}  // namespace ductile::mpi
