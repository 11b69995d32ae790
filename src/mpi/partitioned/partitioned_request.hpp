#pragma once

#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

/// The buffer of a partitioned operation, checked.
class PartitionedBuffer {
 public:
  PartitionedBuffer(const void* address, int partitions, Count count, const Datatype& type);

  const datatype::Buffer& whole() const { return whole_; }
  PartitionOutline outline() const { return outline_; }

  /// Whether `part` can cut at every multiple of `size`.
  bool can_cut_every(Bytes size) const { return whole_.is_contiguous() || size % layout_->size() == 0; }
  /// Some of its packed bytes.
  datatype::Buffer part(Bytes offset, Bytes size) const;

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
  messaging::Awaited awaited() const override;

 protected:
  /// It takes the next channel, so all arguments have been checked.
  PartitionedRequest(Comm& comm, PartitionChannels::Side side, Rank peer, Tag tag, PartitionedBuffer buffer);

  bool has_peer() const { return peer_ != constant::proc_null; }
  /// Keeps the failure, if any, of an operation that is complete. Every later round would fail too.
  void note_failure(const messaging::Operation& operation);
  void check_index(int partition, const char* argument) const;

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
