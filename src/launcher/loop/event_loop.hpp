#pragma once

// libuv's handles as objects that stop when they are destroyed, also from within their own callbacks.

#include <exception>
#include <functional>
#include <memory>

#include "base/pinned.hpp"
#include "os/clock.hpp"

struct uv_loop_s;

namespace ductile::launcher {

using Callback = std::function<void()>;

class EventLoop : Pinned {
 public:
  EventLoop();
  ~EventLoop();

  /// Runs callbacks until `done` holds. An exception from a callback comes out here.
  void run_until(const std::function<bool()>& done);

 private:
  friend class LoopHandle;

  std::unique_ptr<uv_loop_s> loop_;
  std::exception_ptr failure_;
};

/// What the three kinds of handle below have in common.
class LoopHandle : Pinned {
 protected:
  struct State;

  LoopHandle(EventLoop& loop, Callback callback);
  ~LoopHandle();

  uv_loop_s* loop() const;
  static void dispatch(void* state);

  /// libuv needs a closed handle for one more turn of the loop, so the loop frees this.
  State* state_;
};

/// Calls back while a descriptor is ready or at its end. It makes the descriptor nonblocking, and must not
/// outlive it.
class DescriptorWatch : LoopHandle {
 public:
  DescriptorWatch(EventLoop& loop, int descriptor, Callback ready);

  /// A new watch waits for reading only.
  void wait_for(bool reading, bool writing);
};

class Timer : LoopHandle {
 public:
  Timer(EventLoop& loop, Callback expired);

  /// Calls back once, after the delay. This replaces any earlier start.
  void start(os::Nanoseconds delay);
  bool running() const;
};

/// Lets another thread cause a callback.
class LoopNotifier : LoopHandle {
 public:
  LoopNotifier(EventLoop& loop, Callback notified);

  void notify();
};

}  // namespace ductile::launcher
