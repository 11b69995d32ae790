#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "control/protocol/asker.hpp"
#include "control/protocol/job_messages.hpp"
#include "launcher/loop/event_loop.hpp"

namespace ductile::launcher {

/// The events that wait for the controller, and the alarms that are going to become such events.
class EventQueue : Pinned {
 public:
  /// `before_alarm` is called before an alarm joins the queue, and may push what has happened meanwhile.
  EventQueue(EventLoop& loop, Callback before_alarm) : loop_(loop), before_alarm_(std::move(before_alarm)) {}

  void push(control::Event event) { events_.push_back(std::move(event)); }
  bool empty() const { return events_.empty(); }

  control::Event pop() {
    control::Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  void set_alarm(const control::Alarm& alarm) {
    const auto pending = alarms_.emplace(
        std::piecewise_construct, std::tuple(control::Asker{alarm.who.process, alarm.ticket}), std::tuple());
    pending->second.alarm = alarm;
    pending->second.due = os::now() + alarm.nanoseconds;
    pending->second.timer.emplace(loop_, [this, alarm, pending] {
      if (is_time_limit(alarm)) {
        interrupt_status_ = control::exit_status::time_limit;
      }
      before_alarm_();
      events_.emplace_back(alarm);
      alarms_.erase(pending);
    });
    pending->second.timer->start(alarm.nanoseconds);
  }

  /// Cancels the alarms for a question that has been answered.
  void cancel_alarms(control::Asker question) { alarms_.erase(question); }

  /// For a checkpoint: the alarms that have not been handled, each with the time that it has left. The time
  /// limit is not among them.
  std::vector<control::Alarm> list_alarms() const {
    std::vector<control::Alarm> alarms;
    for (const control::Event& event : events_) {
      if (const auto* rung = std::get_if<control::Alarm>(&event)) {
        alarms.emplace_back(*rung).nanoseconds = 0;
      }
    }
    for (const auto& [asker, pending] : alarms_) {
      alarms.emplace_back(pending.alarm).nanoseconds = std::max<os::Nanoseconds>(pending.due - os::now(), 0);
    }
    std::erase_if(alarms, is_time_limit);
    return alarms;
  }

  /// For a return to a checkpoint: drops all that concerns the processes that have been killed.
  void forget_processes() {
    std::erase_if(alarms_, [](const auto& entry) { return !is_time_limit(entry.second.alarm); });
    std::erase_if(events_, [](const control::Event& event) {
      const auto* alarm = std::get_if<control::Alarm>(&event);
      const auto* ready = std::get_if<control::HostReady>(&event);
      // The launcher's table has a new host already, so the controller's must get it too.
      return !std::holds_alternative<control::Signalled>(event) &&
             !std::holds_alternative<control::HostAdded>(event) &&
             !std::holds_alternative<control::HostUnwanted>(event) &&
             (ready == nullptr || ready->host != home_host) && (alarm == nullptr || !is_time_limit(*alarm));
    });
  }

  /// Once the user or the time limit has asked for an end, nothing may wait long any more. This is then the
  /// status to end with.
  std::optional<int> interrupt_status() const { return interrupt_status_; }
  void interrupt(int status) { interrupt_status_ = status; }

 private:
  struct PendingAlarm {
    control::Alarm alarm;
    os::Nanoseconds due = 0;
    std::optional<Timer> timer;
  };

  static bool is_time_limit(const control::Alarm& alarm) {
    return alarm.concern == control::Alarm::Concern::time_limit;
  }

  EventLoop& loop_;
  Callback before_alarm_;
  std::deque<control::Event> events_;
  std::multimap<control::Asker, PendingAlarm> alarms_;
  std::optional<int> interrupt_status_;
};

}  // namespace ductile::launcher
