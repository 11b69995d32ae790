#include "launcher/cluster/event_queue.hpp"

#include <algorithm>

namespace ductile::launcher {
namespace {

using control::Alarm;
using control::Event;

bool is_time_limit(const Alarm& alarm) {
  return alarm.concern == Alarm::Concern::time_limit;
}

}  // namespace

Event EventQueue::pop() {
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void EventQueue::set_alarm(const Alarm& alarm) {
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

std::vector<Alarm> EventQueue::list_alarms() const {
  std::vector<Alarm> alarms;
  for (const Event& event : events_) {
    if (const auto* rung = std::get_if<Alarm>(&event)) {
      alarms.emplace_back(*rung).nanoseconds = 0;
    }
  }
  for (const auto& [asker, pending] : alarms_) {
    alarms.emplace_back(pending.alarm).nanoseconds = std::max<os::Nanoseconds>(pending.due - os::now(), 0);
  }
  std::erase_if(alarms, is_time_limit);
  return alarms;
}

void EventQueue::forget_processes() {
  std::erase_if(alarms_, [](const auto& entry) { return !is_time_limit(entry.second.alarm); });
  std::erase_if(events_, [](const Event& event) {
    const auto* alarm = std::get_if<Alarm>(&event);
    const auto* ready = std::get_if<control::HostReady>(&event);
    return !std::holds_alternative<control::Signalled>(event) &&
           (ready == nullptr || ready->host != home_host) && (alarm == nullptr || !is_time_limit(*alarm));
  });
}

}  // namespace ductile::launcher
