#include "transport/fabric/connected_channel.hpp"

#include <algorithm>

#include "transport/fabric/connected_channels.hpp"

namespace ductile::transport::fabric {
namespace {

/// An invitation is lost if the peer ends just as it arrives. The agents then return the next one.
constexpr os::Nanoseconds first_reinvitation = 100 * os::millisecond;
constexpr os::Nanoseconds first_nudge = os::millisecond;
/// How long to wait before asking whether the peer is still there. If a reattachment has closed the
/// connection, it has mostly reached this process by then too.
constexpr os::Nanoseconds first_probe = 20 * os::millisecond;
constexpr os::Nanoseconds longest_reminder_interval = 30 * os::second;

}  // namespace

ConnectedChannel::ConnectedChannel(ConnectedChannels& owner, Address peer)
    : owner_(owner),
      connection_(owner.domain(), peer),
      writer_(connection_),
      reader_(connection_, owner.sinks()) {}

// Writing.

bool ConnectedChannel::is_ready() {
  if (stage_ == Stage::unused) {
    invite();
  }
  return stage_ == Stage::established;
}

std::optional<std::span<std::byte>> ConnectedChannel::reserve(Bytes wanted) {
  if (!is_ready()) {
    return is_dropping() ? discarding_sender_.reserve(wanted) : std::nullopt;
  }
  const Bytes size = std::min(wanted, max_payload);
  if (writer_.is_too_full_for(size)) {
    send_now();
  }
  return writer_.reserve(size);
}

void ConnectedChannel::commit(const FrameHeader& header) {
  // A frame that is dropped counts too, so that the job cannot be taken for drained without it.
  ++frames_sent_;
  if (stage_ == Stage::established) {
    writer_.commit(FrameType::whole, header);
  } else if (stage_ == Stage::closed) {
    await_explanation();
  }
}

std::optional<Bytes> ConnectedChannel::write(const FrameHeader& header, std::span<const std::byte> payload) {
  if (payload.size() <= max_payload || stage_ != Stage::established || !connection_.carries_bulk()) {
    return FrameSender::write(header, payload);
  }
  if (writer_.is_too_full_for(0)) {
    send_now();
  }
  const auto bulk = payload.first(std::min(payload.size(), max_bulk));
  if (!writer_.try_commit_bulk(header, bulk)) {
    return std::nullopt;
  }
  ++frames_sent_;
  send_now();
  return bulk.size();
}

void ConnectedChannel::pause() {
  // A send takes some 5 µs however small it is, so those of a long burst go together.
  constexpr std::uint32_t sent_singly = 3;
  constexpr os::Nanoseconds gap_between_bursts = 20 * os::microsecond;
  constexpr Bytes worth_a_send = 32 * kibibyte;
  if (!has_unpushed()) {
    return;
  }
  const os::Nanoseconds now = os::now();
  const bool has_polled = std::exchange(burst_poll_, owner_.polls()) != owner_.polls();
  const bool is_new_burst = has_polled || now - paused_at_ > gap_between_bursts;
  burst_length_ = is_new_burst ? 1 : burst_length_ + 1;
  paused_at_ = now;
  if (burst_length_ <= sent_singly || writer_.batched() >= worth_a_send ||
      now - pushed_at_ > async_poll_interval / 2) {
    send_now();
  } else {
    owner_.note_batch(now);
  }
}

void ConnectedChannel::send_now() {
  if (writer_.push()) {
    // The send is mostly complete already, and then the service thread need not come back for it.
    owner_.domain().read_completions();
  }
  pushed_at_ = os::now();
  paused_at_ = pushed_at_;
  owner_.note_activity(pushed_at_);
}

void ConnectedChannel::push() {
  if (stage_ == Stage::established) {
    write_ack();
    writer_.push();
  }
}

// Connecting.

void ConnectedChannel::invite() {
  invitation_ = {this_build(), owner_.domain().listener(), ConnectionKey::random(), ConnectionKey::random()};
  stage_ = Stage::inviting;
  send_invitation();
  remind_in(first_reinvitation);
  owner_.note_activity(os::now());
}

void ConnectedChannel::send_invitation() {
  owner_.out_of_band().send_note(owner_.self(), connection_.peer(),
                                 {reinterpret_cast<const char*>(&invitation_), sizeof invitation_});
}

void ConnectedChannel::accept_invitation(const Invitation& invitation) {
  if (stage_ == Stage::unused || (stage_ == Stage::inviting && owner_.self() > connection_.peer())) {
    stage_ = Stage::connecting;
    remind_at_ = os::never;
    connection_.connect(invitation, owner_.self());
    reader_.post_receives();
    owner_.note_activity(os::now());
  }
}

bool ConnectedChannel::try_accept(fi_info& request, const ConnectionKey& key) {
  if (stage_ != Stage::inviting || !key.matches(invitation_.connector_key)) {
    return false;
  }
  stage_ = Stage::connecting;
  remind_at_ = os::never;
  connection_.accept(request, invitation_);
  reader_.post_receives();
  return true;
}

void ConnectedChannel::on_note_returned() {
  // If the peer connected before it ended, what it sent may still be unread.
  if (stage_ == Stage::inviting || stage_ == Stage::unexplained) {
    give_up();
  }
}

// Confirming.

void ConnectedChannel::request_confirmation() {
  to_confirm_ = frames_sent_;
  if (stage_ == Stage::unexplained) {
    remind_in(first_nudge);
  } else if (stage_ == Stage::established && !is_confirmed()) {
    ack_due_ = FrameType::ack_request;
    remind_in(first_nudge);
  } else if (stage_ == Stage::established && acknowledged_ < reader_.frames_received()) {
    ack_due_ = ack_due_.value_or(FrameType::ack);
    connection_.note_work();
  }
}

bool ConnectedChannel::is_confirmed() const {
  return stage_ == Stage::abandoned || reader_.confirmed() >= to_confirm_;
}

void ConnectedChannel::write_ack() {
  if (ack_due_ && writer_.reserve(0)) {
    acknowledged_ = reader_.frames_received();
    writer_.commit(*ack_due_, {.first = acknowledged_});
    ack_due_.reset();
  }
}

// Serving.

bool ConnectedChannel::serve(os::Nanoseconds now) {
  const Stage before = stage_;
  if (stage_ == Stage::connecting && connection_.is_authenticated()) {
    stage_ = Stage::established;
  }
  const bool has_read = stage_ == Stage::established && reader_.read();
  if (has_read && reader_.take_ack_request()) {
    ack_due_ = ack_due_.value_or(FrameType::ack);
    push();
  }
  // What came before a failure is still delivered.
  if (!has_read && !is_dropping() && !connection_.failure().empty()) {
    stage_ == Stage::connecting&& connection_.is_outgoing() && !has_retried_ ? start_again()
                                                                             : end_connection();
  }
  if (stage_ == Stage::established && is_confirmed()) {
    remind_at_ = os::never;
  }
  if (now >= remind_at_) {
    remind(now);
  }
  return has_read || stage_ != before;
}

bool ConnectedChannel::needs_async_progress() const {
  return is_connecting() || (stage_ == Stage::established &&
                             (writer_.has_unsent() || ack_due_ || !connection_.failure().empty()));
}

void ConnectedChannel::start_again() {
  has_retried_ = true;
  connection_.reset();
  reader_.forget_receives();
  invite();
}

void ConnectedChannel::end_connection() {
  const bool is_whole =
      stage_ == Stage::established && reader_.confirmed() == frames_sent_ && !reader_.is_within_frame();
  connection_.close();
  stage_ = Stage::closed;
  remind_at_ = os::never;
  if (!is_whole) {
    await_explanation();
  }
}

void ConnectedChannel::await_explanation() {
  stage_ = Stage::unexplained;
  report_at_ = os::now() + owner_.patience();
  remind_in(is_confirmed() ? first_probe : first_nudge);
}

void ConnectedChannel::give_up() {
  connection_.close();
  stage_ = Stage::abandoned;
  remind_at_ = os::never;
}

void ConnectedChannel::remind_in(os::Nanoseconds interval) {
  reminder_interval_ = interval;
  remind_at_ = std::min(os::now() + interval, report_at_);
  connection_.note_work();
  owner_.need_poll_by(remind_at_);
}

void ConnectedChannel::remind(os::Nanoseconds now) {
  if (now >= report_at_) {
    owner_.out_of_band().report_unreachable(peer(), connection_.failure());
    return give_up();
  }
  if (stage_ == Stage::inviting) {
    send_invitation();
  } else if (stage_ == Stage::unexplained) {
    // An empty note is not delivered, but comes back if the peer has ended.
    owner_.out_of_band().send_note(owner_.self(), connection_.peer(), {});
  } else {
    owner_.out_of_band().nudge(peer());
  }
  remind_in(std::min(2 * reminder_interval_, longest_reminder_interval));
}

}  // namespace ductile::transport::fabric
