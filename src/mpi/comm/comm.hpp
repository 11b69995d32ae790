#pragma once

#include <atomic>

#include "collective/blocking.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/attributes/object_name.hpp"
#include "mpi/comm/context.hpp"
#include "mpi/comm/hints.hpp"
#include "mpi/comm/partition_channels.hpp"
#include "mpi/comm/pset_version.hpp"
#include "mpi/comm/topology.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/group/group.hpp"
#include "mpi/member/local_member.hpp"
#include "mpi/send_buffer/send_buffer.hpp"

namespace ductile::mpi {

/// One rank's handle on a communicator.
class Comm final : public ErrorScope {
 public:
  /// The thread, if any, that is in each kind of CollectiveCall.
  struct CallingThreads {
    std::atomic<const void*> collective{nullptr};
    std::atomic<const void*> agreeing{nullptr};
  };

  /// `remote` is null for an intracommunicator. The provenance's member must be in `local`, and the caller
  /// holds no Access. A parent with the same members shares what it knows of their hosts.
  Comm(Provenance provenance, ContextId context, Members local, Members remote, Ref<Errhandler> errhandler,
       const Comm* parent = nullptr);

  const Provenance& provenance() const { return provenance_; }
  LocalMember& local_member() const { return *provenance_.local_member; }
  messaging::Endpoint& endpoint() const { return *team_.endpoint; }
  RequestPool& requests() const { return lane_.requests; }
  collective::ScratchCache& scratch() const { return lane_.scratch; }
  const collective::Team& team() const { return team_; }
  collective::TagSequence& sequence() { return sequence_; }
  CallingThreads& calling_threads() { return calling_threads_; }
  /// For the library's own collectives.
  collective::Blocking collectives() { return {team_, sequence_}; }

  /// Every member calls it before each blocking collective. A survey of the hardware costs about one such
  /// collective, so only a communicator that is used for several makes one.
  void survey_hardware_if_due() {
    constexpr std::uint64_t collectives_before_survey = 8;
    if (++blocking_collectives_ == collectives_before_survey) [[unlikely]] {
      survey_hardware();
    }
  }

  ContextId context() const { return team_.context; }
  Rank rank() const { return team_.rank; }
  Rank size() const { return team_.size(); }
  bool is_inter() const { return team_.is_inter(); }
  /// The group that the ranks in a call's arguments refer to.
  const messaging::Roster& peers() const { return *peers_; }
  /// The processes of the local and the remote group.
  ProcessSet processes() const;
  /// Which members have failed, and whether the communicator is revoked.
  messaging::Context& failure_state() { return *failure_state_; }
  const messaging::Context& failure_state() const { return *failure_state_; }
  /// Lets the short path find the peer of that rank from now on.
  void remember_peer(const messaging::Access& endpoint, Rank rank, Address member) {
    endpoint->remember(*failure_state_, context(), rank, member);
  }

  /// Numbers the collectives that go through the controller, such as MPIX_Comm_agree. They have a count of
  /// their own, since they go on working when other collectives fail.
  std::uint64_t next_inquiry_number() { return inquiries_++; }

  /// Every member calls it once in each call that is collective over this communicator and makes another. It
  /// fails if the endpoint has failed. Call it before checking arguments, so that a rank whose arguments are
  /// wrong keeps count with the others.
  ContextId next_child_context();
  /// The same without communicating. next_child_context communicates once, to learn whether the children can
  /// have lanes.
  ContextId next_child_context_now();
  /// A communicator with this one's provenance and error handler.
  Ref<Comm> make_child(ContextId context, Members local, Members remote = nullptr) const;
  /// The same for one of the disjoint intracommunicators that a call makes. Null if this rank is no member.
  Ref<Comm> make_part(ContextId context, const Members& members) const;

  /// Null if the communicator has no topology.
  const Topology* topology() const { return topology_.get(); }
  /// Call it only before the communicator is published.
  void set_topology(Ref<const Topology> topology) { topology_ = std::move(topology); }

  const std::optional<PsetVersion>& pset_version() const { return pset_version_; }
  /// Call it only before the communicator is published.
  void set_pset_version(std::optional<PsetVersion> pset_version) { pset_version_ = std::move(pset_version); }

  static std::optional<void*> predefined_attribute(int keyval);
  Attributes& attributes() { return attributes_; }
  CommHints& hints() { return hints_; }
  ObjectName& name() { return name_; }
  SendBuffer& send_buffer() { return send_buffer_; }
  PartitionChannels& partition_channels() { return partition_channels_; }

  /// After a rollback: takes these members, and starts counting again, as a replacement's communicator does.
  void reset(Members members);
  /// As the Reinit region is entered: counts on from numbers that nothing before it can have used. A
  /// replacement has been through the start of the program, and the survivors have not.
  void enter_region();

 private:
  ContextId count_child();
  void decide_placement();
  void survey_hardware();
  void forget_hardware();

  LocalLane& lane_;
  collective::Team team_;
  const messaging::Roster* peers_;
  Provenance provenance_;
  /// Never empty. It is an optional only so that `reset` can make it anew.
  std::optional<messaging::Context> failure_state_;
  collective::TagSequence sequence_;
  CallingThreads calling_threads_;
  std::uint64_t blocking_collectives_ = 0;
  std::uint64_t children_ = 0;
  std::uint64_t inquiries_ = 0;
  /// What is known of the members' lanes by now, which may be more than the context id says.
  LanePlacement placement_;
  Ref<const Topology> topology_;
  std::optional<PsetVersion> pset_version_;
  Attributes attributes_;
  CommHints hints_;
  ObjectName name_;
  SendBuffer send_buffer_;
  PartitionChannels partition_channels_;
};

/// These fail outside the world model.
Comm& comm_world();
Comm& comm_self();

/// The communicator's handle, for an error message.
std::string describe(const Comm& comm);

void require_intra(const Comm& comm, const char* argument);
void require_inter(const Comm& comm, const char* argument);

}  // namespace ductile::mpi
