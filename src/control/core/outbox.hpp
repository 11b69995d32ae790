#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "control/core/notices.hpp"
#include "control/protocol/asker.hpp"

namespace ductile::control {

/// How long a state may last that is harmless in passing but would hang the job if it stayed.
inline constexpr os::Nanoseconds patience = 2 * os::second;

/// Takes all that the machines put out: actions for the launcher, and notices for each other. Only the
/// controller reads them.
class Outbox {
 public:
  void emit(Action action) {
    if (std::holds_alternative<Tell>(action) || std::holds_alternative<TellAll>(action) ||
        std::holds_alternative<SignalAll>(action)) {
      ++sent_to_ranks_;
    }
    actions_.push_back(std::move(action));
  }

  void tell(ProcessId process, ToRank message) { emit(Tell{process, std::move(message)}); }

  void tell_all(ToRank message, std::optional<ProcessSet> audience = {}) {
    emit(TellAll{std::move(message), std::move(audience)});
  }

  void answer(const Asker& asker, Reply reply) {
    tell(asker.process, Answer{asker.ticket, std::move(reply)});
  }

  void refuse(const Asker& asker, ErrorClass error_class, std::string reason) {
    answer(asker, Refusal{error_class, std::move(reason)});
  }

  /// Shows the user a line.
  void report(std::string text) { emit(Report{std::move(text)}); }

  /// Adds a line to the events file.
  void record(std::string event, decltype(Record::details) details = {}) {
    emit(Record{std::move(event), std::move(details)});
  }

  /// Does nothing while an alarm with that concern is pending.
  void set_alarm_once(Alarm::Concern concern, os::Nanoseconds delay = patience) {
    if (pending_alarms_.insert(concern).second) {
      emit(Alarm{concern, delay});
    }
  }

  void note_alarm_has_rung(Alarm::Concern concern) { pending_alarms_.erase(concern); }

  void notify(auto notice) { notices_.emplace_back(std::move(notice)); }

  /// Counts the orders that send ranks a message or a signal.
  std::uint64_t sent_to_ranks() const { return sent_to_ranks_; }

  Actions take_actions() { return std::exchange(actions_, {}); }

  std::optional<Notice> take_notice() {
    std::optional<Notice> notice;
    if (!notices_.empty()) {
      notice = std::move(notices_.front());
      notices_.pop_front();
    }
    return notice;
  }

  void drop_actions_and_notices() {
    actions_.clear();
    notices_.clear();
  }

  const std::set<Alarm::Concern>& save() const { return pending_alarms_; }
  void load(const std::set<Alarm::Concern>& pending_alarms) { pending_alarms_ = pending_alarms; }

 private:
  Actions actions_;
  std::deque<Notice> notices_;
  std::set<Alarm::Concern> pending_alarms_;
  std::uint64_t sent_to_ranks_ = 0;
};

}  // namespace ductile::control
