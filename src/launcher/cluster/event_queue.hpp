#pragma once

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
  control::Event pop();

  void set_alarm(const control::Alarm& alarm);
  /// Cancels the alarms for a question that has been answered.
  void cancel_alarms(control::Asker question) { alarms_.erase(question); }
  /// For a checkpoint: the alarms that have not been handled, each with the time that it has left. The time
  /// limit is not among them.
  std::vector<control::Alarm> list_alarms() const;

  /// For a return to a checkpoint: drops all that concerns the processes that have been killed.
  void forget_processes();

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

  EventLoop& loop_;
  Callback before_alarm_;
  std::deque<control::Event> events_;
  std::multimap<control::Asker, PendingAlarm> alarms_;
  std::optional<int> interrupt_status_;
};

}  // namespace ductile::launcher
