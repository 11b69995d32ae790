#include "launcher/loop/event_loop.hpp"

#include <uv.h>

#include <utility>

#include "base/checked.hpp"

namespace ductile::launcher {
namespace {

void check(int result) {
  if (result < 0) {
    fail(ErrorClass::other, "cannot wait for events: {}", uv_strerror(result));
  }
}

}  // namespace

EventLoop::EventLoop() : loop_(std::make_unique<uv_loop_t>()) {
  check(uv_loop_init(loop_.get()));
}

EventLoop::~EventLoop() {
  uv_run(loop_.get(), UV_RUN_NOWAIT);
  uv_loop_close(loop_.get());
}

void EventLoop::run_until(const std::function<bool()>& done) {
  // libuv runs timers before it polls, and would then sleep although one of them has made `done` true.
  struct Goal {
    const std::function<bool()>& done;
    const std::exception_ptr& failure;
  } goal{done, failure_};
  auto* before_sleep = new uv_prepare_t{};
  uv_prepare_init(loop_.get(), before_sleep);
  before_sleep->data = &goal;
  uv_prepare_start(before_sleep, [](uv_prepare_t* handle) {
    const auto* wanted = static_cast<const Goal*>(handle->data);
    if (wanted->failure || wanted->done()) {
      uv_stop(handle->loop);
    }
  });
  uv_run(loop_.get(), UV_RUN_DEFAULT);
  uv_close(reinterpret_cast<uv_handle_t*>(before_sleep),
           [](uv_handle_t* handle) { delete reinterpret_cast<uv_prepare_t*>(handle); });
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

struct LoopHandle::State {
  EventLoop& loop;
  Callback callback;
  uv_any_handle any{};
};

LoopHandle::LoopHandle(EventLoop& loop, Callback callback) : state_(new State{loop, std::move(callback)}) {
  state_->any.handle.data = state_;
}

LoopHandle::~LoopHandle() {
  if (state_->any.handle.type == UV_UNKNOWN_HANDLE) {
    delete state_;
  } else {
    uv_close(&state_->any.handle, [](uv_handle_t* handle) { delete static_cast<State*>(handle->data); });
  }
}

uv_loop_s* LoopHandle::loop() const {
  return state_->loop.loop_.get();
}

void LoopHandle::dispatch(void* state) {
  auto& self = *static_cast<State*>(state);
  try {
    self.callback();
  } catch (...) {
    self.loop.failure_ = std::current_exception();
  }
}

DescriptorWatch::DescriptorWatch(EventLoop& loop, int descriptor, Callback ready)
    : LoopHandle(loop, std::move(ready)) {
  check(uv_poll_init(this->loop(), &state_->any.poll, descriptor));
  wait_for(true, false);
}

void DescriptorWatch::wait_for(bool reading, bool writing) {
  check(uv_poll_start(&state_->any.poll, (reading ? UV_READABLE : 0) | (writing ? UV_WRITABLE : 0),
                      [](uv_poll_t* handle, int, int) { dispatch(handle->data); }));
}

Timer::Timer(EventLoop& loop, Callback expired) : LoopHandle(loop, std::move(expired)) {
  check(uv_timer_init(this->loop(), &state_->any.timer));
}

void Timer::start(os::Nanoseconds delay) {
  uv_update_time(loop());
  check(uv_timer_start(
      &state_->any.timer, [](uv_timer_t* handle) { dispatch(handle->data); },
      divide_rounding_up(delay, os::millisecond), 0));
}

bool Timer::running() const {
  return uv_is_active(&state_->any.handle) != 0;
}

LoopNotifier::LoopNotifier(EventLoop& loop, Callback notified) : LoopHandle(loop, std::move(notified)) {
  check(uv_async_init(this->loop(), &state_->any.async, [](uv_async_t* handle) { dispatch(handle->data); }));
}

void LoopNotifier::notify() {
  uv_async_send(&state_->any.async);
}

}  // namespace ductile::launcher
