// How a channel gets its connection, waits for its peer, and loses the connection.

#include <algorithm>

#include "transport/remote/remote_channels.hpp"

namespace ductile::transport {
namespace {

/// An invitation is lost if the peer ends just as it arrives. The agents then return the next one.
constexpr os::Nanoseconds first_reinvitation = 100 * os::millisecond;
constexpr os::Nanoseconds first_nudge = os::millisecond;
/// How long to wait before asking whether the peer is still there. If a reattachment has closed the
/// connection, it has mostly reached this process by then too.
constexpr os::Nanoseconds first_probe = 16 * os::millisecond;
constexpr os::Nanoseconds longest_reminder_interval = 30 * os::second;

}  // namespace

RemoteChannel::~RemoteChannel() {
  give_up();
  ListLink<RemoteChannels>::unlink_if_linked();
}

void RemoteChannel::enter(Stage stage) {
  const auto is_unsettled = [](Stage one) {
    return one != Stage::idle && one != Stage::established && one != Stage::abandoned ? 1 : 0;
  };
  if (cache_ != nullptr) {
    cache_->on_stage(*this, stage_, stage);
  }
  const int change = is_unsettled(stage) - is_unsettled(stage_);
  stage_ = stage;
  stage_began_ = os::now();
  failed_calls_ = stage == Stage::established ? 0 : failed_calls_;
  last_use_ = 0;
  owner_.note_stage(stage_began_, change);
  owner_.set_reminder(*this, std::exchange(remind_at_, os::never), os::never);
}

void RemoteChannel::hang_up(Stage stage, ConnectionCache* cache) {
  connection_.reset();
  owed_ = 0;
  has_bye_ = has_bye_ack_ = awaits_answer_ = false;
  enter(Stage::idle);
  cache_ = cache;
  enter(stage);
}

// Connecting.

Card RemoteChannel::own_card() const {
  return {cache_->network(), cache_->port().address(), entry_, proof_};
}

void RemoteChannel::invite() {
  hang_up(Stage::inviting, &owner_.best_cache(wants_fast_network_));
  send_invitation();
  remind_in(first_reinvitation);
}

void RemoteChannel::send_invitation() {
  const Invitation invitation{this_build(), own_card(), calls_};
  owner_.out_of_band().send_note(owner_.self(), peer_,
                                 {reinterpret_cast<const char*>(&invitation), sizeof invitation});
}

void RemoteChannel::on_invitation(const Invitation& invitation) {
  if (stage_ >= Stage::established || invitation.calls < peer_calls_) {
    return;
  }
  peer_calls_ = invitation.calls;
  ConnectionCache* cache = owner_.cache_for(invitation.card.network);
  if (cache == nullptr) {
    // This end cannot use the peer's fast network.
    if (stage_ == Stage::idle || (std::exchange(wants_fast_network_, false) && owner_.is_fast(*cache_))) {
      wants_fast_network_ = false;
      invite();
    }
    return;
  }
  // If both invite at once, the higher address calls. And neither goes back to the fast network.
  const bool is_calling = stage_ == Stage::queued || stage_ == Stage::calling;
  const bool has_own_plan = is_calling || (stage_ == Stage::inviting && owner_.self() < peer_);
  if (cache == cache_ ? has_own_plan : !wants_fast_network_ && owner_.is_fast(*cache)) {
    if (stage_ == Stage::idle) {
      invite();
    }
    return;
  }
  wants_fast_network_ = owner_.is_fast(*cache);
  peer_card_ = invitation.card;
  hang_up(Stage::queued, cache);
}

bool RemoteChannel::try_call() {
  const Card card = peer_card_.value_or(Card());
  connection_ = cache_->port().call(*this, card.address, {owner_.self(), card.entry, calls_ + 1});
  if (!connection_) {
    return false;
  }
  ++calls_;
  enter(Stage::calling);
  remind_in(first_nudge);
  push();
  note_work();
  return true;
}

void RemoteChannel::on_call(ConnectionCache& cache, const Greeting& greeting, PortOwner::Accept accept) {
  // If both call at once, the lower address's call counts. A peer that calls again has had the last
  // `bye_ack`.
  const bool is_free = stage_ == Stage::calling   ? owner_.self() > peer_
                       : stage_ == Stage::parting ? has_bye_ && owed_ == 0
                                                  : stage_ < Stage::established;
  if (!is_free || !greeting.entry.matches(entry_) || greeting.call <= peer_calls_) {
    return;
  }
  peer_calls_ = greeting.call;
  confirmed_ = frames_sent_;
  hang_up(Stage::answering, &cache);
  connection_ = accept(*this);
  owe(FrameType::welcome);
  remind_in(first_reinvitation);
}

void RemoteChannel::part() {
  if (stage_ == Stage::established) {
    enter(Stage::parting);
    owe(FrameType::bye);
    remind_in(first_nudge);
  }
}

void RemoteChannel::request_confirmation() {
  to_confirm_ = frames_sent_;
  if (stage_ == Stage::unexplained) {
    remind_in(first_nudge);
  } else if (stage_ == Stage::established && !is_confirmed()) {
    owe(FrameType::ack_request);
    remind_in(first_nudge);
  } else if (stage_ == Stage::established && acknowledged_ < frames_received_) {
    owe(FrameType::ack);
  }
}

// Serving.

bool RemoteChannel::serve(os::Nanoseconds now) {
  if (!connection_) {
    return false;
  }
  push();
  // What came before an end is still delivered, so nothing ends while there is news.
  const bool has_news = connection_->take_news();
  if (has_bye_ack_ && owed_ == 0 && !connection_->has_unsent()) {
    hang_up(Stage::idle);
  } else if (!has_news && has_peer_ended_) {
    give_up();
  } else if (!has_news && !connection_->failure().empty()) {
    on_failure();
  } else {
    watch_for_stall(now, has_news);
    return has_news;
  }
  return true;
}

bool RemoteChannel::is_busy() const {
  return connection_ && (owed_ != 0 || connection_->has_unsent() || !connection_->failure().empty() ||
                         has_peer_ended_ || has_bye_ack_ || awaits_answer_);
}

void RemoteChannel::watch_for_stall(os::Nanoseconds now, bool has_news) {
  if (has_news || stage_ != Stage::established || !(connection_->has_unsent() || awaits_answer_)) {
    stalled_since_ = 0;
  } else if (stalled_since_ == 0) {
    stalled_since_ = now;
    stall_interval_ = 2 * first_nudge;
  } else if (now - stalled_since_ >= stall_interval_) {
    nudge_peer(stall_interval_);
    stall_interval_ += std::min(stall_interval_, longest_reminder_interval);
  }
}

void RemoteChannel::on_note_returned() {
  if (carries_data()) {
    has_peer_ended_ = true;
    note_work();
  } else if (stage_ != Stage::idle) {
    give_up();
  }
}

void RemoteChannel::on_failure() {
  failure_ = connection_->failure();
  if (stage_ == Stage::calling) {
    on_failed_call();
  } else if (stage_ == Stage::answering || (confirmed_ == frames_sent_ && !is_within_frame_)) {
    hang_up(Stage::idle);
  } else {
    await_explanation();
  }
}

/// After a failed call this end sends an invitation instead of calling again. The next call then follows a
/// delivered invitation, which shows that the peer is running and that the agents' network is up.
void RemoteChannel::on_failed_call() {
  constexpr int most_failed_calls = 3;
  peer_card_.reset();
  if (++failed_calls_ == most_failed_calls - 1 && owner_.try_give_up_fast(*cache_, failure_)) {
    failed_calls_ = 0;
    wants_fast_network_ = false;
  }
  failed_calls_ < most_failed_calls ? invite() : await_explanation();
}

void RemoteChannel::await_explanation() {
  hang_up(Stage::unexplained);
  remind_in(is_confirmed() ? first_probe : first_nudge);
}

// Reminding.

void RemoteChannel::remind_in(os::Nanoseconds interval) {
  const os::Nanoseconds now = os::now();
  const os::Nanoseconds deadline = stage_ == Stage::unexplained
                                       ? stage_began_ + owner_.patience().for_explanation
                                   : stage_ == Stage::calling ? stage_began_ + owner_.patience().for_answer
                                                              : os::never;
  const os::Nanoseconds next = now + std::min(interval * owner_.crowding(), longest_reminder_interval);
  const os::Nanoseconds time =
      deadline > now || stage_ == Stage::unexplained ? std::min(next, deadline) : next;
  reminder_interval_ = interval;
  owner_.set_reminder(*this, std::exchange(remind_at_, time), time);
}

void RemoteChannel::nudge_peer(os::Nanoseconds waited) {
  owner_.out_of_band().nudge(peer());
  if (waited >= first_probe) {
    owner_.out_of_band().send_note(owner_.self(), peer_, {});
  }
}

void RemoteChannel::remind(os::Nanoseconds now) {
  const os::Nanoseconds waited = now - stage_began_;
  if (stage_ == Stage::unexplained && waited >= owner_.patience().for_explanation) {
    owner_.out_of_band().report_unreachable(peer(), failure_);
    return give_up();
  }
  if (stage_ == Stage::established && is_confirmed()) {
    return owner_.set_reminder(*this, std::exchange(remind_at_, os::never), os::never);
  }
  if (stage_ == Stage::inviting || stage_ == Stage::answering) {
    send_invitation();
  } else if (stage_ == Stage::unexplained) {
    owner_.out_of_band().send_note(owner_.self(), peer_, {});
  } else if (stage_ == Stage::calling && waited >= owner_.patience().for_answer &&
             !connection_->has_reached_host()) {
    connection_->note_failure("a call has had no answer");
  } else {
    nudge_peer(reminder_interval_);
  }
  // The first request may have overtaken a long frame.
  if (stage_ == Stage::established) {
    owe(FrameType::ack_request);
  }
  remind_in(std::min(2 * reminder_interval_, longest_reminder_interval));
}

}  // namespace ductile::transport
