#include "mpi/window/engine/peer_link.hpp"

#include "messaging/active_message.hpp"

namespace ductile::mpi::rma {
namespace {

/// The delay grows slowly, since a target may need several nudges for one answer.
constexpr NudgeTimer::Backoff link_backoff{.longest = 20 * os::millisecond, .growth = 1.5};

}  // namespace

PeerLink::PeerLink(const WindowGroup& group, Rank peer)
    : NudgeTimer(*group.team.endpoint, group.team.peers()[peer].process, link_backoff),
      group_(group),
      team_(group.team),
      endpoint_(*team_.endpoint),
      peer_(peer),
      address_(team_.peers()[peer]) {
  allows_async_progress = true;
}

void PeerLink::send(std::list<PendingSend>& queue, const messaging::Envelope& envelope,
                    const datatype::Buffer& data, Lifetime lifetime) {
  if (endpoint_.try_send(address_, envelope, data)) {
    return;
  }
  std::vector<std::byte> copy(data.data(), data.data() + (lifetime == Lifetime::call ? data.size() : 0));
  PendingSend& pending = queue.emplace_back();
  pending.copy = std::move(copy);
  pending.send.task = this;
  pending.send.destination = address_;
  pending.send.envelope = envelope;
  pending.send.buffer =
      lifetime == Lifetime::call ? datatype::Buffer(pending.copy.data(), data.size()) : data;
  endpoint_.start(pending.send);
  watch();
}

void PeerLink::send_command(std::span<const std::byte> bytes) {
  send(commands_, messaging::active_envelope(team_.context, team_.rank), {bytes.data(), bytes.size()},
       Lifetime::call);
}

void PeerLink::send_command(const RmaCommand& command) {
  if (command.wants_ack) {
    needs_ack = false;
    expect({&ack_, 1}, 0, 1, nullptr);
  }
  send_command(std::as_bytes(std::span(&command, 1)));
}

void PeerLink::send_bulk(const datatype::Buffer& data) {
  send(commands_, bulk_envelope(team_.context, team_.rank), data, Lifetime::transfer);
}

void PeerLink::send_answer(std::span<const std::byte> bytes) {
  send(sent_answers_, answer_envelope(team_.context, team_.rank), {bytes.data(), bytes.size()},
       Lifetime::call);
}

void PeerLink::send_answer_in_place(const datatype::Buffer& data) {
  send(sent_answers_, answer_envelope(team_.context, team_.rank), data, Lifetime::transfer);
}

void PeerLink::expect(const datatype::Buffer& result, Bytes offset, Bytes size, Completion* completion) {
  std::vector<std::byte> staging(result.is_contiguous() ? 0 : size);
  Answer& answer = answers_.emplace_back();
  answer.staging = std::move(staging);
  answer.result = result;
  answer.offset = offset;
  answer.layout = Ref(result.layout());
  answer.completion = Ref(completion);
  if (completion != nullptr) {
    ++completion->missing;
  }
  answer.receive.task = this;
  answer.receive.envelope = answer_envelope(team_.context, peer_);
  answer.receive.buffer = {result.is_contiguous() ? result.data() + offset : answer.staging.data(), size};
  expected_bytes_ += size;
  endpoint_.start(answer.receive);
  watch();
}

void PeerLink::expect_grant(bool is_queued) {
  awaits_grant_ = true;
  if (is_queued && !is_running()) {
    // The target has nothing to do, unless the grant comes from there and finds the channel full.
    restart_slowly();
  }
  watch();
}

bool PeerLink::has_room() const {
  constexpr std::size_t most_answers = 1024;
  return answers_.size() < most_answers && expected_bytes_ < 4 * bulk_limit;
}

void PeerLink::take(Answer& answer) {
  const bool is_lost = answer.receive.was_cancelled();
  if (!is_lost && answer.receive.message_size() != 0) {
    answer.result.write(answer.offset, answer.staging);
  } else if (answer.completion) {
    answer.completion->error = is_lost ? ErrorClass::proc_failed : ErrorClass::rma_range;
  } else {
    was_refused |= !is_lost;
  }
  if (answer.completion) {
    --answer.completion->missing;
  }
  expected_bytes_ -= answer.receive.buffer.size();
}

bool PeerLink::advance() {
  const Mark before = over_;
  for (; !commands_.empty() && commands_.front().send.is_complete(); commands_.pop_front()) {
    ++over_.commands;
  }
  for (; !answers_.empty() && answers_.front().receive.is_complete(); answers_.pop_front()) {
    take(answers_.front());
    ++over_.answers;
  }
  while (!sent_answers_.empty() && sent_answers_.front().send.is_complete()) {
    sent_answers_.pop_front();
  }
  if (over_.commands != before.commands || over_.answers != before.answers) {
    stop();
    watch();
  }
  return false;
}

bool PeerLink::is_owed() const {
  return has_given_up_ ? !is_idle() : !commands_.empty() || !answers_.empty() || awaits_grant_;
}

void PeerLink::watch() {
  if (is_owed() && !is_running()) {
    restart();
  }
}

void PeerLink::on_timer() {
  // A wait for an MPI_Request does not check whether the window is broken, so the timer ends it.
  if (group_.is_broken()) {
    give_up();
  }
  // While the task is linked it has completions to process, so the peer may have answered already.
  if (is_owed() && !Task::is_linked()) {
    nudge();
  }
  if (is_owed()) {
    back_off();
  }
}

void PeerLink::note_grant() {
  awaits_grant_ = false;
  stop();
  watch();
}

void PeerLink::give_up() {
  if (std::exchange(has_given_up_, true)) {
    return;
  }
  for (std::list<PendingSend>* queue : {&commands_, &sent_answers_}) {
    for (PendingSend& pending : *queue) {
      endpoint_.cancel(pending.send);
    }
  }
  for (Answer& answer : answers_) {
    endpoint_.cancel(answer.receive);
  }
  watch();
}

void PeerLink::withdraw() {
  Task::unlink_if_linked();
  stop();
}

}  // namespace ductile::mpi::rma
