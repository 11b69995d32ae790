#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/intrusive_list.hpp"
#include "messaging/frames.hpp"
#include "messaging/operation.hpp"
#include "transport/channel_set.hpp"

namespace ductile::messaging {

class Outbound;

/// The sender's side of a direct copy. While it has an invitation, it is in its endpoint's list.
struct CopyHelper : ListLink<CopyHelper> {
  explicit CopyHelper(Outbound& owner) : outbound(owner) {}

  Outbound& outbound;
  ProtocolFields invitation;
};

/// The sending half of the protocols of frames.hpp, for one peer. Only its route points into a channel, so a
/// transfer that began over one transport goes on over the next.
class Outbound : public ListLink<Outbound> {
 public:
  Outbound(Endpoint& endpoint, Address destination);

  /// The fast path: sends a small message at once, or does nothing and returns false.
  bool try_send_eager(const Envelope& envelope, const std::byte* bytes, Bytes size,
                      std::uint64_t payload_id = 0) {
    const Bytes cost = cost_of(size);
    if (cost > credit_ || fast_sender_ == nullptr ||
        !fast_sender_->try_write_whole(header_of(FrameKind::eager, envelope), bytes, size, payload_id))
        [[unlikely]] {
      return false;
    }
    credit_ -= cost;
    return true;
  }

  Address destination() const { return destination_; }
  bool is_within_process() const;
  bool has_credit_for(Bytes size) const { return cost_of(size) <= credit_; }

  void start(Send& send);
  void cancel(Send& send);

  /// Sends a frame of the protocol itself, ahead of the messages that are queued.
  void send_protocol_frame(FrameKind kind, const ProtocolFields& fields, const Envelope& envelope = {});
  /// For a frame that the peer cannot do without. The operation completes only once the frame is written, so
  /// its thread keeps making progress until then.
  void send_protocol_frame_then_complete(FrameKind kind, const ProtocolFields& fields, Operation& operation);

  void on_clear_to_send(const ProtocolFields& fields);
  void on_cancel_ack(const ProtocolFields& fields);
  void on_rendezvous_done(const ProtocolFields& fields);
  void on_copy_invitation(const ProtocolFields& fields);
  void on_credit(const ProtocolFields& fields);
  void on_loan(const ProtocolFields& fields);

  /// Writes one piece of the direct copy to which the receiver has invited, if any is left.
  void help_with_copy();

  /// Writes what is queued, as far as the channel takes it, and says whether it took any.
  bool flush();
  /// Has the sleep end when the channel has room again. Flush once more before sleeping.
  void prepare_to_sleep(transport::SleepPlan& plan);

  /// The sends that no receive is known to have matched.
  std::vector<Send*> unmatched();
  /// The peer has failed. Every send to it fails, now and later.
  void on_peer_failed();
  bool has_no_transfers() const { return is_idle() && awaiting_match_.empty() && !is_linked(); }
  bool is_to_other_job() const;

  void detach();
  /// Forgets every transfer.
  void reset();

 private:
  struct ProtocolFrame {
    transport::FrameHeader header;
    ProtocolFields fields;
    Operation* completes = nullptr;
  };

  bool is_idle() const { return protocol_frames_.empty() && queue_.empty() && !has_unflushed_frame(); }
  bool has_unflushed_frame() const { return route_.sender != nullptr && !route_.sender->is_flushed(); }
  bool try_find_route();
  transport::FrameSender& sender() const { return *route_.sender; }
  void flush_or_defer();
  /// The receiver may be reading the buffers of sends that are about to be given up.
  void withdraw_sources();
  Send& take_rendezvous(std::uint64_t rendezvous_id);

  /// Each of these writes one frame, or returns false if the channel is full.
  bool write_protocol_frame(const ProtocolFrame& frame);
  bool write_next(Send& send);
  bool write_envelope(Send& send);
  bool write_loan_request(Bytes message_size);
  bool write_rendezvous_request(Send& send);
  transport::shm::RemoteBuffer expose(const datatype::Buffer& buffer) const;
  bool write_bytes(Send& send, const transport::FrameHeader& header);
  /// These two return how many of the send's next bytes the frame has taken.
  std::optional<Bytes> write_part(const Send& send, const transport::FrameHeader& header, Bytes most);
  std::optional<Bytes> write_part_to_memory(const Send& send, const transport::FrameHeader& header);

  /// Set only while nothing is queued, so that the fast path overtakes nothing.
  transport::shm::ShmSender* fast_sender_ = nullptr;
  Bytes credit_;
  Endpoint& endpoint_;
  Address destination_;
  transport::Route route_;
  std::vector<ProtocolFrame> protocol_frames_;
  IntrusiveList<Send, Send> queue_;
  std::unordered_map<std::uint64_t, Send*> awaiting_match_;
  std::uint64_t last_rendezvous_id_ = 0;
  CopyHelper helper_{*this};
  bool has_peer_failed_ = false;
  /// After a loan of credit is refused, the sender asks again only once the receiver has caught up.
  enum class Loan : std::uint8_t { unasked, asked, refused } loan_ = Loan::unasked;
};

}  // namespace ductile::messaging
