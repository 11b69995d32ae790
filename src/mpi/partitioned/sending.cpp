#include "mpi/partitioned/sending.hpp"

#include <vector>

#include "mpi/partitioned/partitioned_request.hpp"
#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {
namespace {

class PartitionedSend final : public PartitionedRequest {
 public:
  PartitionedSend(Comm& comm, Rank dest, Tag tag, const PartitionedBuffer& buffer)
      : PartitionedRequest(comm, PartitionChannels::Side::sending, dest, tag, buffer),
        outline_(buffer.outline()),
        sends_(outline_.partitions + 1) {
    all_ready_.task = this;
    all_ready_.envelope = {channel_, dest, silent_tag};
    for (Tag index = 0; index < outline_.partitions; ++index) {
      address(sends_[index], index, buffer.part(index * outline_.partition_size, outline_.partition_size));
    }
    address(sends_.back(), outline_tag, {&outline_, sizeof outline_});
  }

  void launch() override {
    const messaging::Access access(comm_.endpoint());
    is_ready_.assign(outline_.partitions, false);
    unready_ = outline_.partitions;
    settled_ = 0;
    is_round_new_ = true;
    access->start(*this);
  }

  void report(Status& /*status*/) override { messaging::require_success(first_failure_); }

  /// Sends the partitions `partition_at(0)` to `partition_at(count - 1)`, or none of them if one is wrong.
  void make_ready(Count count, FunctionRef<int(Count)> partition_at, const char* argument) {
    const messaging::Access access(comm_.endpoint());
    if (!is_active) {
      fail(ErrorClass::request, "request has not been started");
    }
    for (Count index = 0; index < count; ++index) {
      check_index(partition_at(index), argument);
    }
    mark(count, partition_at);
    for (Count index = 0; index < count; ++index) {
      send(sends_[partition_at(index)]);
    }
    unready_ -= count;
    if (unready_ == 0 && count > 0) {
      has_peer() ? access->cancel(all_ready_) : access->complete(all_ready_);
    }
    // The receiver may have accepted earlier partitions since the last call.
    access->async_progress();
  }

 private:
  void address(messaging::Send& send, Tag tag, const datatype::Buffer& part) {
    send.task = this;
    send.destination = has_peer() ? comm_.peers()[peer_] : Address{};
    send.envelope = {channel_, comm_.rank(), tag};
    send.buffer = part;
  }

  void mark(Count count, FunctionRef<int(Count)> partition_at) {
    for (Count index = 0; index < count; ++index) {
      const int partition = partition_at(index);
      if (is_ready_[partition]) {
        while (index > 0) {
          is_ready_[partition_at(--index)] = false;
        }
        fail(ErrorClass::arg, "partition {} is ready already", partition);
      }
      is_ready_[partition] = true;
    }
  }

  void send(messaging::Send& send) {
    // After a failure the round may be over before its partitions are ready, and must then start nothing.
    if (has_peer() && first_failure_ == messaging::FailureCause::none &&
        !comm_.endpoint().try_send(send.destination, send.envelope, send.buffer)) {
      comm_.endpoint().start(send);
    }
  }

  bool advance() override {
    if (!std::exchange(has_sent_outline_, true)) {
      send(sends_.back());
    }
    if (std::exchange(is_round_new_, false) && unready_ > 0) {
      has_peer() ? comm_.endpoint().start(all_ready_) : messaging::Endpoint::begin(all_ready_);
    }
    if (!all_ready_.is_complete()) {
      return false;
    }
    note_failure(all_ready_);
    while (settled_ < sends_.size() && sends_[settled_].is_complete()) {
      note_failure(sends_[settled_++]);
    }
    return settled_ == sends_.size();
  }

  const PartitionOutline outline_;
  /// One for each partition, and the last for the outline.
  std::vector<messaging::Send> sends_;
  std::vector<bool> is_ready_;
  Count unready_ = 0;
  /// Pending while a partition is unready. It is a receive that nothing matches, so that the peer's failure
  /// or a revocation ends it too.
  messaging::Receive all_ready_;
  bool is_round_new_ = false;
  /// No send before this one is pending.
  std::size_t settled_ = 0;
  bool has_sent_outline_ = false;
};

void make_ready(HandleOf<Request> handle, Count count, FunctionRef<int(Count)> partition_at,
                const char* argument) {
  Request& request = resolve(handle, "request");
  try {
    auto* sender = dynamic_cast<PartitionedSend*>(&request);
    if (sender == nullptr) {
      fail(ErrorClass::request, "request is {:#x}, which MPI_Psend_init has not made", number(handle.value));
    }
    if (count < 0) {
      fail(ErrorClass::arg, "partition_low is {}, which is above partition_high", partition_at(0));
    }
    sender->make_ready(count, partition_at, argument);
  } catch (const Error& error) {
    throw ScopedError(error, request.scope());
  }
}

}  // namespace

void psend_init(const void* buf, int partitions, Count count, const Datatype& type, Rank dest, Tag tag,
                Comm& comm, const Info* /*info*/, HandleOf<Request>& request) {
  const PartitionedBuffer buffer(buf, partitions, count, type);
  const Destination checked(comm, dest, tag);
  request = comm.requests().submit<PartitionedSend>(Persistence::persistent, comm, dest, checked.envelope.tag,
                                                    buffer);
}

void pready(int partition, HandleOf<Request> request) {
  make_ready(
      request, 1, [=](Count /*index*/) { return partition; }, "partition");
}

void pready_range(int low, int high, HandleOf<Request> request) {
  const auto partition_at = [=](Count index) { return static_cast<int>(low + index); };
  make_ready(request, Count{high} - low + 1, partition_at, "a partition of the range");
}

void pready_list(int length, std::span<const int> partitions, HandleOf<Request> request) {
  make_ready(
      request, length, [=](Count index) { return partitions[index]; }, "an element of array_of_partitions");
}

}  // namespace ductile::mpi
