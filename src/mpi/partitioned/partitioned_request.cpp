#include "mpi/partitioned/partitioned_request.hpp"

namespace ductile::mpi {

PartitionedBuffer::PartitionedBuffer(const void* address, int partitions, Count count, const Datatype& type)
    : address_(address), layout_(&type.layout()) {
  Count total = 0;
  if (__builtin_mul_overflow(count, partitions, &total)) {
    fail(ErrorClass::count, "count is {}, and {} partitions of so many elements overflow", count, partitions);
  }
  whole_ = checked_buffer(address, total, type);
  outline_ = {partitions, partitions > 0 ? whole_.size() / partitions : 0};
}

datatype::Buffer PartitionedBuffer::part(Bytes offset, Bytes size) const {
  if (size == 0) {
    return {};
  }
  if (whole_.is_contiguous()) {
    return {whole_.data() + offset, size};
  }
  const auto first = static_cast<Count>(offset / layout_->size());
  return {datatype::displaced(address_, first * layout_->extent()),
          static_cast<Count>(size / layout_->size()), *layout_};
}

PartitionedRequest::PartitionedRequest(Comm& comm, PartitionChannels::Side side, Rank peer, Tag tag,
                                       PartitionedBuffer buffer)
    : Request(&comm), comm_(comm), peer_(peer), tag_(tag), buffer_(std::move(buffer)) {
  if (!has_peer()) {
    return;
  }
  const std::uint64_t ordinal = [&] {
    const messaging::Access access(comm.endpoint());
    return comm.partition_channels().next_number(side, peer, tag);
  }();
  const bool is_sender = side == PartitionChannels::Side::sending;
  const std::uint64_t own = key_of((*comm.team().local)[comm.rank()]);
  const std::uint64_t other = key_of(comm.peers()[peer]);
  channel_ = derive_context(comm.context(), partition_salt);
  for (const std::uint64_t salt :
       {is_sender ? own : other, is_sender ? other : own, std::uint64_t(tag), ordinal}) {
    channel_ = derive_context(channel_, salt);
  }
  // An endpoint knows a context only once, so where a rank sends to itself the receiver speaks for both.
  if (!is_sender || own != other) {
    failure_state_.emplace(comm.endpoint().contexts(), channel_, comm.team().local, comm.team().remote,
                           comm.context());
  }
}

void PartitionedRequest::note_failure(const messaging::Operation& operation) {
  if (first_failure_ == messaging::FailureCause::none) {
    first_failure_ = operation.failure_cause();
  }
}

messaging::Awaited PartitionedRequest::awaited() const {
  return has_peer() ? messaging::Awaited{comm_.peers()[peer_].process, tag_} : messaging::Awaited{};
}

void PartitionedRequest::check_index(int partition, const char* argument) const {
  if (partition < 0 || partition >= buffer_.outline().partitions) {
    fail(ErrorClass::arg, "{} is {}, and the request has {} partitions", argument, partition,
         buffer_.outline().partitions);
  }
}

}  // namespace ductile::mpi
