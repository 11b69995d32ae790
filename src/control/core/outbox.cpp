#include "control/core/outbox.hpp"

#include <utility>

namespace ductile::control {

void Outbox::emit(Action action) {
  if (std::holds_alternative<Tell>(action) || std::holds_alternative<TellAll>(action) ||
      std::holds_alternative<SignalAll>(action)) {
    ++sent_to_ranks_;
  }
  actions_.push_back(std::move(action));
}

void Outbox::tell(ProcessId process, ToRank message) {
  emit(Tell{process, std::move(message)});
}

void Outbox::tell_all(ToRank message, std::optional<ProcessSet> audience) {
  emit(TellAll{std::move(message), std::move(audience)});
}

void Outbox::answer(const Asker& asker, Reply reply) {
  tell(asker.process, Answer{asker.ticket, std::move(reply)});
}

void Outbox::refuse(const Asker& asker, ErrorClass error_class, std::string reason) {
  answer(asker, Refusal{error_class, std::move(reason)});
}

void Outbox::report(std::string text) {
  emit(Report{std::move(text)});
}

void Outbox::record(std::string event, decltype(Record::details) details) {
  emit(Record{std::move(event), std::move(details)});
}

void Outbox::set_alarm_once(Alarm::Concern concern, os::Nanoseconds delay) {
  if (pending_alarms_.insert(concern).second) {
    emit(Alarm{concern, delay});
  }
}

void Outbox::notify(Notice notice) {
  notices_.push_back(std::move(notice));
}

Actions Outbox::take_actions() {
  return std::exchange(actions_, {});
}

std::optional<Notice> Outbox::take_notice() {
  std::optional<Notice> notice;
  if (!notices_.empty()) {
    notice = std::move(notices_.front());
    notices_.pop_front();
  }
  return notice;
}

void Outbox::drop_actions_and_notices() {
  actions_.clear();
  notices_.clear();
}

}  // namespace ductile::control
