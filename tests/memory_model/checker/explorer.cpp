// How the threads of an execution take turns. Their operations are in operations.cpp.

#include "checker/explorer.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>

namespace ductile::memory_model {
namespace {

/// makecontext passes no pointer to its function.
Explorer* running_explorer = nullptr;

/// A stale pointer is a failure like any other.
void on_segmentation_fault(int signal) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->fail("a segmentation fault");
  }
  std::signal(signal, SIG_DFL);
}

}  // namespace

template <class Work>
void Explorer::run_scenario_code(const Work& work) {
  of_scenario = this;
  work();
  of_scenario = nullptr;
}

Explorer::Explorer(const std::function<Program()>& set_up, const Options& options) : options_(options) {
  running_explorer = this;
  struct sigaction action {};
  action.sa_handler = on_segmentation_fault;
  action.sa_flags = SA_NODEFER;
  ::sigaction(SIGSEGV, &action, nullptr);
  run_scenario_code([&] { program_ = set_up(); });
  heap_.save();
  threads_.reserve(most_threads);
}

Result Explorer::run(const std::set<Site>& weakened) {
  weakened_ = weakened;
  result_ = {};
  choices_ = {};
  do {
    run_execution();
    shadow_.undo();
    heap_.restore();
  } while (result_.failure.empty() && choices_.advance());
  return std::move(result_);
}

void Explorer::run_execution() {
  constexpr int most_timeouts = 4;
  memory_.clear();
  threads_.clear();
  result_.trace.clear();
  preemptions_left_ = options_.preemptions;
  is_probing_ = is_abandoned_ = false;
  for (std::size_t index = 0; index < program_.threads.size(); ++index) {
    start_thread(static_cast<int>(index));
  }
  int timeouts = 0;
  do {
    run_ready_threads();
    probe_spinners();
  } while (!is_abandoned_ && timeouts++ < most_timeouts && try_pass_time());
  if (is_abandoned_ || has_postponed_thread()) {
    return;
  }
  for (const Thread& thread : threads_) {
    if (thread.state != State::ended) {
      result_.failure = "thread " + std::to_string(thread.view.thread) +
                        (thread.state == State::asleep ? " is never woken" : " waits for ever");
      return;
    }
  }
  if (program_.finish) {
    start_thread(static_cast<int>(threads_.size()));
    for (Thread& thread : threads_) {
      threads_.back().view.follow(thread.view);
    }
    run_ready_threads();
  }
  ++result_.executions;
}

void Explorer::start_thread(int index) {
  fibers_.at(index).restart(run_thread);
  threads_.push_back({.view = {.thread = index}});
}

void Explorer::run_thread() {
  Explorer& self = *running_explorer;
  const Thread& thread = *self.current_;
  const auto index = static_cast<std::size_t>(thread.view.thread);
  const auto& body =
      index < self.program_.threads.size() ? self.program_.threads[index] : self.program_.finish;
  self.run_scenario_code(body);
  if (const auto at_exit = thread.at_exit) {
    self.run_scenario_code([at_exit] { at_exit(nullptr); });
  }
  self.suspend(State::ended);
}

void Explorer::resume(Thread& thread) {
  current_ = &thread;
  fibers_[thread.view.thread].resume();
  current_ = nullptr;
}

void Explorer::suspend(State state) {
  // A probed thread that does anything but spin again has left its loop.
  is_abandoned_ |= is_probing_ && state != State::spinning;
  current_->state = state;
  fibers_[current_->view.thread].suspend();
}

void Explorer::run_ready_threads() {
  while (!is_abandoned_) {
    const auto ready = std::ranges::find(threads_, State::ready, &Thread::state);
    if (ready == threads_.end()) {
      return;
    }
    resume(*ready);
  }
}

/// A spinning thread never goes on: the turn that ends its loop is the first turn of another execution, whose
/// loads have read later stores. But if the latest stores do not end the loop either, the thread is stuck.
void Explorer::probe_spinners() {
  is_probing_ = true;
  for (Thread& thread : threads_) {
    if (thread.state == State::spinning && !is_abandoned_) {
      resume(thread);
    }
  }
  is_probing_ = false;
}

bool Explorer::has_postponed_thread() const {
  return std::ranges::any_of(threads_, &Thread::is_postponed);
}

bool Explorer::try_pass_time() {
  const os::Nanoseconds earliest = std::ranges::min_element(threads_, {}, &Thread::deadline)->deadline;
  if (earliest == os::never) {
    return false;
  }
  memory_.now = earliest;
  for (Thread& thread : threads_) {
    thread.state = thread.deadline == earliest ? State::ready : thread.state;
  }
  return true;
}

void Explorer::sleep_until(os::Nanoseconds deadline) {
  if (deadline > memory_.now) {
    current_->deadline = deadline;
    suspend(State::asleep);
    current_->deadline = os::never;
  }
}

void Explorer::spin() {
  suspend(State::spinning);
}

void Explorer::abandon() {
  is_abandoned_ = true;
  suspend(State::ended);
  std::abort();
}

void Explorer::fail(const char* failure) {
  result_.failure = is_probing_ ? "" : failure;
  abandon();
}

}  // namespace ductile::memory_model
