#pragma once

#include <cstdint>
#include <string>

#include "transport/channel/discarding_sender.hpp"
#include "transport/fabric/batch_reader.hpp"
#include "transport/fabric/batch_writer.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport::fabric {

class ConnectedChannels;

/// Both directions between an endpoint and one on another host, over one connection.
///
/// The first to write sends the other an Invitation as an out-of-band note, and the other connects. If both
/// invite at once, the lower address ignores the invitation that it gets. The sender is full until the
/// connection is established, so every frame that is counted has a way to go. Once the connection has failed,
/// or the peer has ended, frames are dropped.
class ConnectedChannel final : public FrameSender {
 public:
  ConnectedChannel(ConnectedChannels& owner, Address peer);

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(const FrameHeader& header) override;
  std::optional<Bytes> write(const FrameHeader& header, std::span<const std::byte> payload) override;
  void pause() override;
  bool is_flushed() const override { return stage_ != Stage::established || !writer_.is_using_bulk(); }
  /// The domain's descriptors become readable when a send completes, so nothing more is needed.

  void accept_invitation(const Invitation& invitation);
  /// Accepts a connection request only with the key of this channel's invitation, and only once.
  bool try_accept(fi_info& request, const ConnectionKey& key);
  void on_note_returned();
  /// The peer has ended or failed.
  void give_up();
  /// Closes the channel for good. Its owner never serves it again.
  void retire() { connection_.retire(); }

  /// Has the peer confirm the frames so far, and tells it what has arrived here.
  void request_confirmation();
  /// It is also true once no confirmation can come any more, and that has been reported.
  bool is_confirmed() const;

  /// Sends the batch.
  void push();
  /// Acts on what the queues have said and on the time, and says whether anything happened.
  bool serve(os::Nanoseconds now);

  bool is_connecting() const { return stage_ == Stage::inviting || stage_ == Stage::connecting; }
  bool has_unexplained_failure() const { return stage_ == Stage::unexplained; }
  /// Whether the peer may be waiting for this end to poll.
  bool needs_async_progress() const;
  bool has_unpushed() const { return stage_ == Stage::established && writer_.has_unpushed(); }
  bool has_unread() const { return stage_ == Stage::established && reader_.has_work(); }
  os::Nanoseconds next_reminder() const { return remind_at_; }

  ProcessId peer() const { return connection_.peer().process; }
  Traffic traffic() const { return {frames_sent_, reader_.frames_received()}; }

 private:
  enum class Stage : std::uint8_t {
    unused,
    inviting,
    connecting,
    established,
    /// The connection has ended, and nothing was lost with it.
    closed,
    /// The connection has ended, and frames may be lost. That is reported, unless the peer or the attachment
    /// turns out to have ended.
    unexplained,
    abandoned,
  };

  bool is_dropping() const { return stage_ > Stage::established; }
  void invite();
  bool is_ready();
  void send_now();
  void write_ack();
  /// For a connect that has failed: the network may have been cut just after the invitation came. This end
  /// invites in turn, since a note that gets through shows that the network is back.
  void start_again();
  void end_connection();
  void await_explanation();
  void remind_in(os::Nanoseconds interval);
  void remind(os::Nanoseconds now);
  void send_invitation();

  ConnectedChannels& owner_;
  Stage stage_ = Stage::unused;
  Connection connection_;
  BatchWriter writer_;
  BatchReader reader_;
  DiscardingSender discarding_sender_;
  Invitation invitation_;
  bool has_retried_ = false;
  std::uint64_t frames_sent_ = 0;

  /// A burst is a run of messages with no poll and no gap between them.
  std::uint64_t burst_poll_ = 0;
  std::uint32_t burst_length_ = 0;
  os::Nanoseconds paused_at_ = 0;
  os::Nanoseconds pushed_at_ = 0;

  /// How many of the frames sent the peer is to confirm, and how many of those received this end has
  /// acknowledged.
  std::uint64_t to_confirm_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::optional<FrameType> ack_due_;

  /// While the channel waits for the peer, it repeats its note or nudge at doubling intervals.
  os::Nanoseconds remind_at_ = os::never;
  os::Nanoseconds reminder_interval_ = 0;
  os::Nanoseconds report_at_ = os::never;
};

}  // namespace ductile::transport::fabric
