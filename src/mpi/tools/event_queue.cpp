#include "mpi/tools/event_queue.hpp"

#include "mpi/tools/event_types.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi::tools {
namespace {

/// The queue is bounded, since a program may compute for days without an MPI call.
constexpr std::size_t most_waiting = 4096;

}  // namespace

void EventQueue::on_event(const runtime::JobEvent& news) {
  const std::lock_guard lock(mutex_);
  ++times_heard_[news.kind];
  for (auto& [token, registration] : registrations_) {
    if (registration.kind != news.kind || registration.callbacks.empty()) {
      continue;
    }
    if (waiting_.size() < most_waiting) {
      waiting_.push_back({token, {news, os::now()}});
    } else {
      ++registration.dropped;
    }
    messaging::CallScope::hook_next_call(*this);
  }
}

std::uint64_t EventQueue::times_heard(runtime::JobEvent::Kind kind) {
  const std::lock_guard lock(mutex_);
  return times_heard_[kind];
}

void EventQueue::on_call() {
  std::unique_lock lock(mutex_);
  if (running_) {
    return;
  }
  while (!waiting_.empty()) {
    deliver_next(lock);
  }
  report_drops(lock);
}

void EventQueue::deliver_next(std::unique_lock<std::mutex>& lock) {
  const PendingCallback pending = waiting_.front();
  waiting_.pop_front();
  const auto found = registrations_.find(pending.registration);
  if (found == registrations_.end() || found->second.callbacks.empty()) {
    return;
  }
  const EventRegistration::Callback callback = found->second.callbacks.begin()->second;
  const Token instance = instance_ = the_tools->new_token();
  call_unlocked(lock, pending, [&] {
    callback.function(instance, pending.registration, constant::t_cb_require_none, callback.data);
  });
}

// Drops are reported last, since the dropped events came after all the queued ones.
void EventQueue::report_drops(std::unique_lock<std::mutex>& lock) {
  const auto has_drops = [](const auto& entry) {
    return entry.second.dropped > 0 && entry.second.on_dropped;
  };
  for (auto found = std::ranges::find_if(registrations_, has_drops); found != registrations_.end();
       found = std::ranges::find_if(registrations_, has_drops)) {
    const Token token = found->first;
    const EventRegistration copy = found->second;
    found->second.dropped = 0;
    void* data = copy.callbacks.empty() ? nullptr : copy.callbacks.begin()->second.data;
    call_unlocked(lock, {token}, [&] {
      copy.on_dropped(copy.dropped, token, job_source, constant::t_cb_require_none, data);
    });
  }
}

void EventQueue::call_unlocked(std::unique_lock<std::mutex>& lock, const PendingCallback& pending,
                               FunctionRef<void()> call) {
  const auto end_turn = [&] {
    lock.lock();
    running_.reset();
    instance_ = {};
    // Another thread may have run the hook meanwhile, and found the queue busy.
    if (!waiting_.empty()) {
      messaging::CallScope::hook_next_call(*this);
    }
    if (const std::function<void()> on_removed = std::exchange(on_removed_, {})) {
      call_unlocked(lock, {}, on_removed);
    }
  };
  running_ = pending;
  lock.unlock();
  try {
    call();
  } catch (...) {
    end_turn();
    throw;
  }
  end_turn();
}

void EventQueue::add(Token token, runtime::JobEvent::Kind kind) {
  const std::lock_guard lock(mutex_);
  registrations_.emplace(token, EventRegistration{kind});
}

EventRegistration& EventQueue::find(Token token) {
  require_initialized();
  const auto found = registrations_.find(token);
  if (found == registrations_.end()) {
    fail(code::invalid_handle, "event_registration is {:#x}, which is none, or has been freed",
         number(token));
  }
  return found->second;
}

void EventQueue::change(Token token, FunctionRef<void(EventRegistration&)> step) {
  const std::lock_guard lock(mutex_);
  step(find(token));
}

void EventQueue::remove(Token token, std::function<void()> on_removed) {
  std::unique_lock lock(mutex_);
  find(token);
  registrations_.erase(token);
  if (running_ && running_->registration == token) {
    on_removed_ = std::move(on_removed);
  } else {
    lock.unlock();
    on_removed();
  }
}

ToolEvent EventQueue::current(Token instance) {
  require_initialized();
  const std::lock_guard lock(mutex_);
  if (instance == Token{} || instance != instance_) {
    fail(code::invalid_handle, "event_instance is {:#x}, which is none whose callback is running",
         number(instance));
  }
  return running_->event;
}

void EventQueue::clear() {
  const std::lock_guard lock(mutex_);
  registrations_.clear();
  waiting_.clear();
}

}  // namespace ductile::mpi::tools
