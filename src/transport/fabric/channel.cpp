#include "transport/fabric/channel.hpp"

#include <algorithm>

#include "transport/fabric/port.hpp"

namespace ductile::transport::fabric {
namespace {

/// An invitation is lost if its process ends just as it comes. The next one is then declined.
constexpr os::Nanoseconds first_reinvitation = 100 * os::millisecond;
constexpr os::Nanoseconds first_nudge = os::millisecond;
/// By then a reattachment that closed the connection has mostly come here too.
constexpr os::Nanoseconds first_inquiry = 20 * os::millisecond;
constexpr os::Nanoseconds longest_reminder_interval = 30 * os::second;

}  // namespace

Channel::Channel(Port& port, Address peer)
    : port_(port),
      connection_(port.domain(), peer),
      writer_(connection_),
      reader_(connection_, port.inbox()) {}

// Writing.

bool Channel::is_ready() {
  if (stage_ == Stage::unused) {
    invite();
  }
  return stage_ == Stage::standing;
}

std::optional<std::span<std::byte>> Channel::reserve(Bytes wanted) {
  if (!is_ready()) {
    return is_dropping() ? dropping_outlet_.reserve(wanted) : std::nullopt;
  }
  const Bytes size = std::min(wanted, max_payload);
  if (writer_.is_too_full_for(size)) {
    send_now();
  }
  return writer_.reserve(size);
}

void Channel::commit(const Header& header) {
  // One that is dropped counts too, so that the job cannot be taken for drained without it.
  ++frames_sent_;
  if (stage_ == Stage::standing) {
    writer_.commit(Form::whole, header);
  } else if (stage_ == Stage::closed) {
    begin_doubt();
  }
}

std::optional<Bytes> Channel::write(const Header& header, std::span<const std::byte> payload) {
  if (payload.size() <= max_payload || stage_ != Stage::standing || !connection_.carries_bulk()) {
    return Outlet::write(header, payload);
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

void Channel::pause() {
  // A send takes some 5 µs however small it is, so those of a long burst go together.
  constexpr std::uint32_t sent_singly = 3;
  constexpr os::Nanoseconds gap_between_bursts = 20 * os::microsecond;
  constexpr Bytes worth_a_send = 32 * kibibyte;
  if (!has_unpushed()) {
    return;
  }
  const os::Nanoseconds now = os::now();
  const bool has_polled = std::exchange(burst_poll_, port_.polls()) != port_.polls();
  const bool is_new_burst = has_polled || now - paused_at_ > gap_between_bursts;
  burst_length_ = is_new_burst ? 1 : burst_length_ + 1;
  paused_at_ = now;
  if (burst_length_ <= sent_singly || writer_.batched() >= worth_a_send ||
      now - pushed_at_ > tending_interval / 2) {
    send_now();
  } else {
    port_.note_batch(now);
  }
}

void Channel::send_now() {
  if (writer_.push()) {
    // Mostly it is complete already, and then nobody need come back for it.
    port_.domain().read_completions();
  }
  pushed_at_ = os::now();
  paused_at_ = pushed_at_;
  port_.note_activity(pushed_at_);
}

void Channel::push() {
  if (stage_ == Stage::standing) {
    write_receipt();
    writer_.push();
  }
}

// Connecting.

void Channel::invite() {
  card_ = {this_build(), port_.domain().listener(), Key::random(), Key::random()};
  stage_ = Stage::inviting;
  send_card();
  remind_in(first_reinvitation);
  port_.note_activity(os::now());
}

void Channel::send_card() {
  port_.liaison().invite(port_.self(), connection_.peer(),
                         {reinterpret_cast<const char*>(&card_), sizeof card_});
}

void Channel::accept_invitation(const Card& card) {
  if (stage_ == Stage::unused || (stage_ == Stage::inviting && port_.self() > connection_.peer())) {
    stage_ = Stage::connecting;
    remind_at_ = os::never;
    connection_.connect(card, port_.self());
    reader_.post_receives();
    port_.note_activity(os::now());
  }
}

bool Channel::try_admit(fi_info& request, const Key& key) {
  if (stage_ != Stage::inviting || !key.matches(card_.guest_key)) {
    return false;
  }
  stage_ = Stage::connecting;
  remind_at_ = os::never;
  connection_.accept(request, card_);
  reader_.post_receives();
  return true;
}

void Channel::note_declined() {
  // If the peer connected before it ended, what it sent may still be unread.
  if (stage_ == Stage::inviting || stage_ == Stage::in_doubt) {
    give_up();
  }
}

// Confirming.

void Channel::request_confirmation() {
  to_confirm_ = frames_sent_;
  if (stage_ == Stage::in_doubt) {
    remind_in(first_nudge);
  } else if (stage_ == Stage::standing && !is_confirmed()) {
    owed_receipt_ = Form::query;
    remind_in(first_nudge);
  } else if (stage_ == Stage::standing && receipted_ < reader_.frames_received()) {
    owed_receipt_ = owed_receipt_.value_or(Form::receipt);
    connection_.note_work();
  }
}

bool Channel::is_confirmed() const {
  return stage_ == Stage::over || reader_.confirmed() >= to_confirm_;
}

void Channel::write_receipt() {
  if (owed_receipt_ && writer_.reserve(0)) {
    receipted_ = reader_.frames_received();
    writer_.commit(*owed_receipt_, {.first = receipted_});
    owed_receipt_.reset();
  }
}

// Serving.

bool Channel::serve(os::Nanoseconds now) {
  const Stage before = stage_;
  if (stage_ == Stage::connecting && connection_.is_proved()) {
    stage_ = Stage::standing;
  }
  const bool has_read = stage_ == Stage::standing && reader_.read();
  if (has_read && reader_.take_query()) {
    owed_receipt_ = owed_receipt_.value_or(Form::receipt);
    push();
  }
  // What came before a failure is still delivered.
  if (!has_read && !is_dropping() && !connection_.failure().empty()) {
    stage_ == Stage::connecting&& connection_.is_outgoing() && !has_retried_ ? start_again()
                                                                             : end_connection();
  }
  if (stage_ == Stage::standing && is_confirmed()) {
    remind_at_ = os::never;
  }
  if (now >= remind_at_) {
    remind(now);
  }
  return has_read || stage_ != before;
}

bool Channel::needs_tending() const {
  return is_connecting() || (stage_ == Stage::standing &&
                             (writer_.has_unsent() || owed_receipt_ || !connection_.failure().empty()));
}

void Channel::start_again() {
  has_retried_ = true;
  connection_.reset();
  reader_.forget_receives();
  invite();
}

void Channel::end_connection() {
  const bool is_whole =
      stage_ == Stage::standing && reader_.confirmed() == frames_sent_ && !reader_.is_within_frame();
  connection_.close();
  stage_ = Stage::closed;
  remind_at_ = os::never;
  if (!is_whole) {
    begin_doubt();
  }
}

void Channel::begin_doubt() {
  stage_ = Stage::in_doubt;
  doubt_ends_at_ = os::now() + port_.patience();
  remind_in(is_confirmed() ? first_inquiry : first_nudge);
}

void Channel::give_up() {
  connection_.close();
  stage_ = Stage::over;
  remind_at_ = os::never;
}

void Channel::remind_in(os::Nanoseconds interval) {
  reminder_interval_ = interval;
  remind_at_ = std::min(os::now() + interval, doubt_ends_at_);
  connection_.note_work();
  port_.need_poll_by(remind_at_);
}

void Channel::remind(os::Nanoseconds now) {
  if (now >= doubt_ends_at_) {
    port_.liaison().report_severed(peer(), connection_.failure());
    return give_up();
  }
  if (stage_ == Stage::inviting) {
    send_card();
  } else if (stage_ == Stage::in_doubt) {
    // A process that is there ignores an empty card. For one that has ended it is declined.
    port_.liaison().invite(port_.self(), connection_.peer(), {});
  } else {
    port_.liaison().nudge(peer());
  }
  remind_in(std::min(2 * reminder_interval_, longest_reminder_interval));
}

}  // namespace ductile::transport::fabric
