#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "base/function_ref.hpp"
#include "messaging/entry_handshake.hpp"
#include "mpi/tools/binding.hpp"
#include "os/clock.hpp"
#include "runtime/job_event.hpp"

namespace ductile::mpi::tools {

struct ToolEvent {
  runtime::JobEvent news;
  os::Nanoseconds time;
};

struct EventRegistration {
  struct Callback {
    EventFunction function;
    void* data;
  };

  runtime::JobEvent::Kind kind;
  /// By the safety level that each meets. The levels ascend with what they demand.
  std::map<int, Callback> callbacks;
  EventDroppedFunction on_dropped;
  Count dropped = 0;
};

/// Turns the job's events into the callbacks of tools. Events come on the service thread, which runs none of
/// the program's code. So they wait here until some thread next enters MPI, where a callback may do anything.
class EventQueue final : public runtime::JobEventListener, messaging::CallHook {
 public:
  /// Raises an event.
  void on_event(const runtime::JobEvent& news) override;
  std::uint64_t times_heard(runtime::JobEvent::Kind kind);

  void add(Token token, runtime::JobEvent::Kind kind);
  /// These fail for an invalid handle.
  void change(Token token, FunctionRef<void(EventRegistration&)> step);
  /// `on_removed` is called once no callback of the registration runs, which may be after this has returned.
  void remove(Token token, std::function<void()> on_removed);
  /// The event whose callback is running.
  ToolEvent current(Token instance);

  void clear();

 private:
  struct PendingCallback {
    Token registration;
    ToolEvent event;
  };

  void on_call() override;
  void deliver_next(std::unique_lock<std::mutex>& lock);
  void report_drops(std::unique_lock<std::mutex>& lock);
  void call_unlocked(std::unique_lock<std::mutex>& lock, const PendingCallback& pending,
                     FunctionRef<void()> call);
  EventRegistration& find(Token token);

  std::mutex mutex_;
  std::map<runtime::JobEvent::Kind, std::uint64_t> times_heard_;
  std::map<Token, EventRegistration> registrations_;
  std::deque<PendingCallback> waiting_;
  /// One thread at a time delivers, which keeps the order.
  std::optional<PendingCallback> running_;
  Token instance_{};
  std::function<void()> on_removed_;
};

}  // namespace ductile::mpi::tools
