#include "mpi/window/engine/link.hpp"

namespace ductile::mpi::rma {
namespace {

/// The delay grows slowly, since a target may need several nudges for one answer.
constexpr NudgeTimer::Backoff link_backoff{.longest = 20 * os::millisecond, .growth = 1.5};

}  // namespace

Link::Link(const Circle& circle, Rank peer)
    : NudgeTimer(*circle.team.endpoint, circle.team.peers()[peer].process, link_backoff),
      circle_(circle),
      team_(circle.team),
      endpoint_(*team_.endpoint),
      peer_(peer),
      address_(team_.peers()[peer]) {
  allows_async_progress = true;
}

void Link::send(std::list<Parcel>& queue, const messaging::Envelope& envelope, const datatype::Buffer& data,
                Lifetime lifetime) {
  if (endpoint_.try_send(address_, envelope, data)) {
    return;
  }
  std::vector<std::byte> copy(data.data(), data.data() + (lifetime == Lifetime::call ? data.size() : 0));
  Parcel& parcel = queue.emplace_back();
  parcel.copy = std::move(copy);
  parcel.send.task = this;
  parcel.send.destination = address_;
  parcel.send.envelope = envelope;
  parcel.send.buffer = lifetime == Lifetime::call ? datatype::Buffer(parcel.copy.data(), data.size()) : data;
  endpoint_.start(parcel.send);
  watch();
}

void Link::send_order(std::span<const std::byte> bytes) {
  send(orders_, order_envelope(team_.context), {bytes.data(), bytes.size()}, Lifetime::call);
}

void Link::send_order(Order order) {
  order.sender = team_.rank;
  if (order.wants_receipt) {
    needs_receipt = false;
    expect({&receipt_, 1}, 0, 1, nullptr);
  }
  send_order(std::as_bytes(std::span(&order, 1)));
}

void Link::send_bulk(const datatype::Buffer& data) {
  send(orders_, bulk_envelope(team_.context, team_.rank), data, Lifetime::transfer);
}

void Link::send_answer(std::span<const std::byte> bytes) {
  send(replies_, answer_envelope(team_.context, team_.rank), {bytes.data(), bytes.size()}, Lifetime::call);
}

void Link::send_answer_in_place(const datatype::Buffer& data) {
  send(replies_, answer_envelope(team_.context, team_.rank), data, Lifetime::transfer);
}

void Link::expect(const datatype::Buffer& result, Bytes offset, Bytes size, Completion* completion) {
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

void Link::expect_grant(bool is_queued) {
  awaits_grant_ = true;
  if (is_queued && !is_running()) {
    // The target has nothing to do, unless the grant comes from there and finds the channel full.
    restart_slowly();
  }
  watch();
}

bool Link::has_room() const {
  constexpr std::size_t most_answers = 1024;
  return answers_.size() < most_answers && expected_bytes_ < 4 * bulk_limit;
}

void Link::take(Answer& answer) {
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

bool Link::advance() {
  const Mark before = over_;
  for (; !orders_.empty() && orders_.front().send.is_complete(); orders_.pop_front()) {
    ++over_.orders;
  }
  for (; !answers_.empty() && answers_.front().receive.is_complete(); answers_.pop_front()) {
    take(answers_.front());
    ++over_.answers;
  }
  while (!replies_.empty() && replies_.front().send.is_complete()) {
    replies_.pop_front();
  }
  if (over_.orders != before.orders || over_.answers != before.answers) {
    stop();
    watch();
  }
  return false;
}

bool Link::is_owed() const {
  return has_given_up_ ? !is_idle() : !orders_.empty() || !answers_.empty() || awaits_grant_;
}

void Link::watch() {
  if (is_owed() && !is_running()) {
    restart();
  }
}

void Link::on_timer() {
  // A wait for a request ends this way.
  if (circle_.is_broken()) {
    give_up();
  }
  // A task that is linked has news that it has yet to look at.
  if (is_owed() && !Task::is_linked()) {
    nudge();
  }
  if (is_owed()) {
    back_off();
  }
}

void Link::note_grant() {
  awaits_grant_ = false;
  stop();
  watch();
}

void Link::give_up() {
  if (std::exchange(has_given_up_, true)) {
    return;
  }
  for (std::list<Parcel>* queue : {&orders_, &replies_}) {
    for (Parcel& parcel : *queue) {
      endpoint_.cancel(parcel.send);
    }
  }
  for (Answer& answer : answers_) {
    endpoint_.cancel(answer.receive);
  }
  watch();
}

void Link::withdraw() {
  Task::unlink_if_linked();
  stop();
}

}  // namespace ductile::mpi::rma
