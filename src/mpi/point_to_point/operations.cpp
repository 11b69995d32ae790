#include "mpi/point_to_point/operations.hpp"

#include "mpi/binding/abi_profile.hpp"

namespace ductile::mpi {

void fail_bad_rank(const Comm& comm, Rank rank, const char* argument) {
  if (rank == constant::any_source || rank == constant::root) {
    fail(ErrorClass::rank, "{} is {} ({}), which is not allowed here", argument, the_abi->rank_to_abi(rank),
         rank == constant::root ? "MPI_ROOT" : "MPI_ANY_SOURCE");
  }
  fail(ErrorClass::rank, "{} is {}, and the {} has ranks 0 to {}", argument, the_abi->rank_to_abi(rank),
       comm.is_inter() ? "remote group" : "communicator", comm.peers().size() - 1);
}

void fail_bad_tag(Tag tag, const char* argument) {
  fail(ErrorClass::tag, "{} is {}{}, and must not be negative", argument, the_abi->tag_to_abi(tag),
       tag == constant::any_tag ? " (MPI_ANY_TAG)" : "");
}

messaging::Awaited awaited_from(const Comm& comm, const messaging::Envelope& pattern) {
  messaging::Awaited awaited;
  if (is_peer(comm, pattern.source)) {
    awaited.peer = comm.peers()[pattern.source].process;
  }
  if (pattern.tag != constant::any_tag) {
    awaited.tag = pattern.tag;
  }
  return awaited;
}

bool ReceiveOperation::is_unmatched(const Comm& comm) const {
  const messaging::Access access(comm.endpoint(), messaging::Access::Purpose::upkeep);
  return !is_complete() && messaging::Matcher::is_posted(receive_);
}

void ReceiveOperation::abandon_if_stalled(const Comm& comm) {
  if (is_stalled(comm)) {
    messaging::Access(comm.endpoint())->abandon(receive_, messaging::FailureCause::process_failed);
  }
}

void ReceiveOperation::check_unusual_fit() const {
  messaging::require_success(receive_.failure_cause());
  const messaging::Envelope& message = receive_.matched();
  const Bytes size = receive_.message_size();
  if (receive_.is_truncated()) {
    fail(ErrorClass::truncate,
         "the message from rank {} with tag {} has {} bytes, and count leaves room for {}", message.source,
         message.tag, size, receive_.buffer.size());
  }
  if (size < receive_.buffer.size() && !receive_.buffer.layout()->signature().elements_in(size)) {
    fail(ErrorClass::type,
         "the message from rank {} with tag {} has {} bytes, which end within an element of datatype",
         message.source, message.tag, size);
  }
}

}  // namespace ductile::mpi
