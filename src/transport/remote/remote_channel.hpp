#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/intrusive_list.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport {

class ConnectionCache;
class RemoteChannels;

/// Both directions between an endpoint and one on another host, over one connection at a time. format.hpp has
/// the protocol. The sender is full unless a connection is established, so every frame that is counted has a
/// way to go. Once frames have been lost, or the peer has ended, further ones are dropped.
class RemoteChannel final : public FrameSender,
                            ConnectionOwner,
                            public ListLink<RemoteChannels>,
                            public ListLink<ConnectionCache> {
 public:
  enum class Stage : std::uint8_t {
    /// There is no connection, and all frames so far have arrived.
    idle,
    inviting,
    /// It waits in its ConnectionCache for room to call.
    queued,
    calling,
    answering,
    established,
    parting,
    /// The connection has ended, and frames may be lost. That is reported, unless the peer or the attachment
    /// turns out to have ended.
    unexplained,
    abandoned,
  };

  RemoteChannel(RemoteChannels& owner, Address peer) : owner_(owner), peer_(peer) {}
  ~RemoteChannel() override;

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(const FrameHeader& header) override;
  std::optional<Bytes> write(const FrameHeader& header, std::span<const std::byte> payload) override;
  void pause() override;
  void await_answer() override;
  bool is_flushed() const override { return !connection_ || !connection_->is_using_payload(); }

  void on_invitation(const Invitation& invitation);
  void on_call(ConnectionCache& cache, const Greeting& greeting, PortOwner::Accept accept);
  void on_note_returned();
  /// The peer has ended or failed.
  void give_up() { hang_up(Stage::abandoned); }

  /// Has the peer confirm the frames so far, and tells it what has arrived here.
  void request_confirmation();
  /// It is also true once no confirmation can come any more, and that has been reported.
  bool is_confirmed() const { return stage_ == Stage::abandoned || confirmed_ >= to_confirm_; }

  /// Sends the batch.
  void push();
  /// Acts on what has happened to the connection, and says whether anything has.
  bool serve(os::Nanoseconds now);
  /// Whether it must be served again, even if the connection has no news.
  bool is_busy() const;
  void remind(os::Nanoseconds now);

  // For the ConnectionCache.

  Stage stage() const { return stage_; }
  /// When the stage began, and a count that is higher for channels that were used later.
  os::Nanoseconds stage_began() const { return stage_began_; }
  std::uint64_t last_use() const { return last_use_; }
  /// Returns false if the port has no room.
  bool try_call();
  void part();

  ProcessId peer() const { return peer_.process; }
  Traffic traffic() const { return {frames_sent_, frames_received_}; }

 private:
  void on_frame(const FramePrefix& prefix, std::span<const std::byte> piece, bool is_last) override;
  std::byte* place_for(const FramePrefix& prefix, Bytes size) override;
  void note_work() override;

  bool is_dropping() const { return stage_ >= Stage::unexplained; }
  bool carries_data() const { return stage_ == Stage::established || stage_ == Stage::parting; }
  bool is_ready();
  FrameSink& sink();
  void note_use();

  void owe(FrameType type);
  bool owes(FrameType type) const { return (owed_ >> number(type) & 1U) != 0; }
  void write_owed();
  bool try_take_control(const FramePrefix& prefix, std::span<const std::byte> payload);

  /// Both enter a stage. `hang_up` also destroys the connection, and may change the port.
  void enter(Stage stage);
  void hang_up(Stage stage, ConnectionCache* cache = nullptr);
  Card own_card() const;
  void invite();
  void send_invitation();
  void on_failure();
  void on_failed_call();
  void await_explanation();
  void watch_for_stall(os::Nanoseconds now, bool has_news);
  /// Has the peer poll. If the channel has `waited` long, this also asks whether the peer is still there.
  void nudge_peer(os::Nanoseconds waited);
  void remind_in(os::Nanoseconds interval);

  RemoteChannels& owner_;
  const Address peer_;
  Stage stage_ = Stage::idle;
  /// The port of the connection or invitation, if there is one.
  ConnectionCache* cache_ = nullptr;
  std::unique_ptr<Connection> connection_;
  FrameSink* sink_ = nullptr;
  std::uint64_t frames_sent_ = 0;
  std::uint64_t frames_received_ = 0;
  std::uint64_t last_use_ = 0;
  os::Nanoseconds stage_began_ = 0;

  const Key entry_ = Key::random();
  const Key proof_ = Key::random();
  std::optional<Card> peer_card_;
  /// How many calls each end has made, as far as this one knows.
  std::uint64_t calls_ = 0;
  std::uint64_t peer_calls_ = 0;
  /// The calls that have failed in a row.
  std::uint8_t failed_calls_ = 0;
  bool wants_fast_network_ = true;
  std::string failure_;

  /// A bit for each type of control frame that is yet to be written.
  unsigned owed_ = 0;
  bool has_bye_ = false;
  bool has_bye_ack_ = false;
  bool is_within_frame_ = false;
  bool has_peer_ended_ = false;
  bool awaits_answer_ = false;
  /// How many of the frames sent the peer is to confirm and has confirmed, and how many of those received
  /// this end has confirmed.
  std::uint64_t to_confirm_ = 0;
  std::uint64_t confirmed_ = 0;
  std::uint64_t acknowledged_ = 0;

  /// A burst is a run of messages with no poll and no gap between them.
  std::uint64_t burst_poll_ = 0;
  std::uint32_t burst_length_ = 0;
  os::Nanoseconds paused_at_ = 0;
  os::Nanoseconds pushed_at_ = 0;

  /// While the channel waits for the peer, it repeats its note or nudge at doubling intervals.
  os::Nanoseconds remind_at_ = os::never;
  os::Nanoseconds reminder_interval_ = 0;
  os::Nanoseconds stalled_since_ = 0;
  os::Nanoseconds stall_interval_ = 0;
};

}  // namespace ductile::transport
