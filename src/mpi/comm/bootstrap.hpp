#pragma once

// How ranks agree on a context when they are not all the members of one communicator.
//
// Their leader makes an id that nothing else in the job has, and tells the others in a context that all can
// work out: a hash of the call's tag and of who takes part. Calls that differ in either never meet. Calls
// that share both follow one another at each rank, as MPI demands, and send the same messages between the
// same ranks. Messages do not overtake, so each call receives its own, however far ahead the leader is.

#include <string_view>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// An id that no other call returns, anywhere in the job.
ContextId make_unique_context(LocalMember& local_member);

/// The context in which the ranks of a call with that tag talk. These fail if the tag is invalid.
ContextId context_of_tag(const Comm& comm, Tag tag);
ContextId context_of_tag(std::string_view stringtag);
void require_valid_stringtag(std::string_view stringtag);

/// A team that lasts for one call. The endpoint must be among the local members. Revoking `parent`, the
/// communicator on which the call is made, revokes the team too.
class BootstrapTeam : Pinned {
 public:
  BootstrapTeam(LocalMember& local_member, ContextId tag, const Members& members, ContextId parent = {});
  /// An intercommunicator's team, with one endpoint on each side.
  BootstrapTeam(LocalMember& local_member, ContextId tag, Address other, ContextId parent);

  Rank rank() const { return team_.rank; }
  collective::Blocking collectives() { return {team_, sequence_}; }

 private:
  collective::Team team_;
  messaging::Context failure_state_;
  collective::TagSequence sequence_;
};

}  // namespace ductile::mpi
