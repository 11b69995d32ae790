#include "mpi/partitioned/receiving.hpp"

#include <vector>

#include "messaging/wait.hpp"
#include "mpi/job/nudge_timer.hpp"
#include "mpi/partitioned/partitioned_request.hpp"
#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {
namespace {

/// The sender computes between its partitions, and what does not fit the channel would wait for its next
/// call. So the receiver nudges the sender's service thread: often while data is coming, and seldom
/// otherwise.
constexpr NudgeTimer::Backoff sender_backoff{500 * os::microsecond, 32 * os::millisecond, 2};

class PartitionedReceive final : public PartitionedRequest, NudgeTimer {
 public:
  PartitionedReceive(Comm& comm, Rank source, Tag tag, const PartitionedBuffer& buffer)
      : PartitionedRequest(comm, PartitionChannels::Side::receiving, source, tag, buffer),
        NudgeTimer(comm.endpoint(),
                   (has_peer() ? comm.peers()[source] : comm.local_member().address()).process,
                   sender_backoff) {
    outline_receive_.task = this;
    outline_receive_.envelope = {channel_, source, outline_tag};
    outline_receive_.buffer = {&sent_, sizeof sent_};
  }

  void launch() override {
    const messaging::Access access(comm_.endpoint());
    are_posted_ = false;
    restart();
    access->start(*this);
  }

  bool is_owed_to_peers() const override { return false; }

  void report(Status& status) override {
    messaging::require_success(first_failure_);
    const Bytes room = buffer_.whole().size();
    status = has_peer() ? Status{peer_, tag_, static_cast<Count>(std::min(sent_size(), room))}
                        : status_from_nobody;
    if (sent_size() > room) {
      fail(ErrorClass::truncate,
           "the partitions from rank {} with tag {} have {} bytes, and there is room for {}", peer_, tag_,
           sent_size(), room);
    }
  }

  bool has_arrived(int partition) {
    check_index(partition, "partition");
    return !is_active ||
           messaging::test_once(
               comm_.endpoint(), [&] { return is_in_buffer(partition); }, [&] { return awaited(); });
  }

 private:
  /// One of the sender's partitions.
  struct SentPartition {
    std::optional<messaging::Receive> receive;
    bool is_settled = false;
  };

  Bytes sent_size() const { return static_cast<Bytes>(sent_.partitions) * sent_.partition_size; }
  Bytes offset_of(std::size_t piece) const {
    return std::min(piece * sent_.partition_size, buffer_.whole().size());
  }

  void post_pieces() {
    if (pieces_.empty()) {
      pieces_ = std::vector<SentPartition>(sent_.partitions);
      staging_.resize(buffer_.can_cut_every(sent_.partition_size) ? 0 : buffer_.whole().size());
    }
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
      const Bytes offset = offset_of(index);
      const Bytes size = offset_of(index + 1) - offset;
      pieces_[index].is_settled = false;
      messaging::Receive& receive = pieces_[index].receive.emplace();
      receive.task = this;
      receive.envelope = {channel_, peer_, static_cast<Tag>(index)};
      receive.buffer =
          staging_.empty() ? buffer_.part(offset, size) : datatype::Buffer(staging_.data() + offset, size);
      comm_.endpoint().start(receive);
    }
    settled_ = 0;
    are_posted_ = true;
  }

  bool try_settle(std::size_t index) {
    SentPartition& piece = pieces_[index];
    if (!piece.is_settled && piece.receive->is_complete()) {
      piece.is_settled = true;
      note_failure(*piece.receive);
      if (!staging_.empty() && piece.receive->failure_cause() == messaging::FailureCause::none) {
        buffer_.whole().write(offset_of(index), {piece.receive->buffer.data(), piece.receive->stored_size()});
      }
    }
    return piece.is_settled;
  }

  bool is_in_buffer(int partition) {
    const messaging::Access access(comm_.endpoint(), messaging::Access::Purpose::progress);
    const Bytes size = buffer_.outline().partition_size;
    const Bytes end = (static_cast<Bytes>(partition) + 1) * size;
    if (!are_posted_ || size == 0 || end > sent_size()) {
      messaging::require_success(first_failure_);
      return Task::is_complete();
    }
    for (Bytes index = (end - size) / sent_.partition_size; index * sent_.partition_size < end; ++index) {
      if (!try_settle(index)) {
        return false;
      }
      messaging::require_success(pieces_[index].receive->failure_cause());
    }
    return true;
  }

  bool advance() override {
    if (has_peer() && !std::exchange(has_asked_for_outline_, true)) {
      comm_.endpoint().start(outline_receive_);
    }
    if (!outline_receive_.is_complete()) {
      return false;
    }
    note_failure(outline_receive_);
    if (!are_posted_) {
      post_pieces();
    }
    ++arrivals_;
    while (settled_ < pieces_.size() && try_settle(settled_)) {
      ++settled_;
    }
    if (settled_ == pieces_.size()) {
      stop();
    }
    return settled_ == pieces_.size();
  }

  bool has_piece_under_way() const {
    return are_posted_ && std::any_of(pieces_.begin() + static_cast<std::ptrdiff_t>(settled_), pieces_.end(),
                                      [](const SentPartition& piece) {
                                        return !piece.receive->is_complete() &&
                                               piece.receive->message_size() > 0;
                                      });
  }

  void on_timer() override {
    const bool has_moved = std::exchange(arrivals_, 0) > 0;
    if (!has_moved) {
      nudge();
    }
    has_moved || has_piece_under_way() ? restart() : back_off();
  }

  PartitionOutline sent_;
  messaging::Receive outline_receive_;
  bool has_asked_for_outline_ = false;
  std::vector<SentPartition> pieces_;
  bool are_posted_ = false;
  /// No piece before this one is pending.
  std::size_t settled_ = 0;
  /// Where the pieces go first if they end within elements of a noncontiguous datatype.
  std::vector<std::byte> staging_;
  /// How often something has come since the timer last rang.
  std::uint64_t arrivals_ = 0;
};

}  // namespace

void precv_init(void* buf, int partitions, Count count, const Datatype& type, Rank source, Tag tag,
                Comm& comm, const Info* /*info*/, HandleOf<Request>& request) {
  const PartitionedBuffer buffer(buf, partitions, count, type);
  if (!is_peer(comm, source) && source != constant::proc_null) {
    fail_bad_rank(comm, source, "source");
  }
  if (tag < 0) {
    fail_bad_tag(tag, "tag");
  }
  request = comm.requests().submit<PartitionedReceive>(Persistence::persistent, comm, source, tag, buffer);
}

void parrived(HandleOf<Request> handle, int partition, bool& flag) {
  if (handle.is_null()) {
    flag = true;
    return;
  }
  Request& request = resolve(handle, "request");
  try {
    auto* receiver = dynamic_cast<PartitionedReceive*>(&request);
    if (receiver == nullptr) {
      fail(ErrorClass::request, "request is {:#x}, which MPI_Precv_init has not made", number(handle.value));
    }
    flag = receiver->has_arrived(partition);
  } catch (const Error& error) {
    throw ScopedError(error, request.scope());
  }
}

}  // namespace ductile::mpi
