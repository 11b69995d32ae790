#pragma once

#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

/// The buffer of a partitioned operation, checked.
class PartitionedBuffer {
 public:
  PartitionedBuffer(const void* address, int partitions, Count count, const Datatype& type)
      : address_(address), layout_(&type.layout()) {
    Count total = 0;
    if (__builtin_mul_overflow(count, partitions, &total)) {
      fail(ErrorClass::count, "count is {}, and {} partitions of so many elements overflow", count,
           partitions);
    }
    whole_ = checked_buffer(address, total, type);
    outline_ = {partitions, partitions > 0 ? whole_.size() / partitions : 0};
  }

  const datatype::Buffer& whole() const { return whole_; }
  PartitionOutline outline() const { return outline_; }

  /// Whether `part` can cut at every multiple of `size`.
  bool can_cut_every(Bytes size) const { return whole_.is_contiguous() || size % layout_->size() == 0; }
  /// Some of its packed bytes.
  datatype::Buffer part(Bytes offset, Bytes size) const {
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

 private:
  const void* address_;
  Ref<const datatype::Layout> layout_;
  datatype::Buffer whole_;
  PartitionOutline outline_;
};

/// What the two sides share.
class PartitionedRequest : public Request, protected messaging::Task {
 public:
  bool is_complete() const override { return Task::is_complete(); }
  bool is_lost() const override { return is_complete() && first_failure_ != messaging::FailureCause::none; }
  messaging::Awaited awaited() const override {
    return has_peer() ? messaging::Awaited{comm_.peers()[peer_].process, tag_} : messaging::Awaited{};
  }

 protected:
  /// It uses up the next channel number, so the caller must have checked all arguments first.
  PartitionedRequest(Comm& comm, PartitionChannels::Side side, Rank peer, Tag tag, PartitionedBuffer buffer)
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

  bool has_peer() const { return peer_ != constant::proc_null; }
  /// Keeps the failure, if any, of an operation that is complete. Every later round would fail too.
  void note_failure(const messaging::Operation& operation) {
    if (first_failure_ == messaging::FailureCause::none) {
      first_failure_ = operation.failure_cause();
    }
  }

  void check_index(int partition, const char* argument) const {
    if (partition < 0 || partition >= buffer_.outline().partitions) {
      fail(ErrorClass::arg, "{} is {}, and the request has {} partitions", argument, partition,
           buffer_.outline().partitions);
    }
  }

  Comm& comm_;
  Rank peer_;
  Tag tag_;
  PartitionedBuffer buffer_;
  ContextId channel_{};
  messaging::FailureCause first_failure_ = messaging::FailureCause::none;

 private:
  /// Has failures and the communicator's revocation reach the channel.
  std::optional<messaging::Context> failure_state_;
};

}  // namespace ductile::mpi
