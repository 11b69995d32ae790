#pragma once

// Finds every execution of a Program.
//
// An execution is which store each load reads, and the order of each object's stores. How the threads
// interleave does not matter otherwise, so a thread runs until it must wait. A load chooses among the stores
// so far, or is *postponed*: its thread waits, and it reads a store that is made later. That is tried only
// once such a store has turned up.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/pinned.hpp"
#include "checker/atomic_memory.hpp"
#include "checker/checker.hpp"
#include "checker/choices.hpp"
#include "checker/fiber.hpp"
#include "checker/scenario_heap.hpp"
#include "checker/shadow_memory.hpp"

namespace ductile::memory_model {

class Explorer : Pinned {
 public:
  /// Takes a call from the scenario's code into the checker, whose own accesses and allocations are not the
  /// scenario's. It is false for any other caller.
  class Entry : Pinned {
   public:
    Entry() : explorer_(std::exchange(of_scenario, nullptr)) {}
    ~Entry() { of_scenario = explorer_; }

    explicit operator bool() const { return explorer_ != nullptr; }
    /// Whether the caller is one of the scenario's threads, and not its set-up.
    bool is_from_thread() const { return explorer_ != nullptr && explorer_->current_ != nullptr; }
    Explorer* operator->() const { return explorer_; }

   private:
    Explorer* explorer_;
  };

  /// Calls `set_up`. Each execution begins with memory as that has left it. What the threads share must be
  /// global or come from `new` or `mmap`. A process has one Explorer at a time.
  Explorer(const std::function<Program()>& set_up, const Options& options);

  /// Runs all executions, up to the first that fails. The operations at the sites in `weakened` are relaxed,
  /// and the fences there are left out.
  Result run(const std::set<Site>& weakened = {});

  // For the running thread.

  /// Returns the value that the operation has read.
  std::uint64_t perform(Operation operation, Site site);
  void fence(std::memory_order order, Site site);
  void access(const void* address, std::size_t size, bool writes, Site site);
  /// A compiler fence is a full one with respect to `membarrier`, and nothing otherwise.
  void compiler_fence(Site site);
  void membarrier(Site site);

  /// A turn of a spin loop has achieved nothing.
  void spin();
  void futex_wait(void* word, std::uint32_t expected, std::uint32_t mask, os::Nanoseconds deadline,
                  Site site);
  void futex_wake(void* word, std::uint32_t mask, Site site);
  void sleep_for(os::Nanoseconds time) { sleep_until(memory_.now + time); }
  os::Nanoseconds read_clock();
  /// For the destructor of a thread-specific key.
  void call_at_thread_exit(void (*function)(void*)) { current_->at_exit = function; }

  [[noreturn]] void fail(const char* failure);
  void observe(std::uint64_t outcome) { result_.outcomes.insert(outcome); }

  // For the set-up too.

  bool has_membarrier() const { return options_.has_membarrier; }
  ScenarioHeap& heap() { return heap_; }
  void allow_races(std::span<const std::byte> words) { racy_.push_back(words); }
  bool allows_races(const void* address) const;

 private:
  enum class State { ready, awaiting_store, spinning, asleep, ended };

  struct Thread {
    State state = State::ready;
    View view;
    /// The object for whose next store it waits.
    const void* awaited = nullptr;
    /// Whether it waits by choice. An execution in which that wait never ends is no real one.
    bool is_postponed = false;
    /// The futex on which it is queued, if any.
    const void* futex = nullptr;
    std::uint32_t futex_mask = 0;
    os::Nanoseconds deadline = os::never;
    void (*at_exit)(void*) = nullptr;
  };

  static void run_thread();
  template <class Work>
  void run_scenario_code(const Work& work);

  void run_execution();
  void start_thread(int index);
  void resume(Thread& thread);
  void run_ready_threads();
  void probe_spinners();
  bool try_pass_time();
  bool has_postponed_thread() const;
  void suspend(State state);
  void sleep_until(os::Nanoseconds deadline);
  [[noreturn]] void abandon();

  std::memory_order effective_order(std::memory_order order, Site site);
  std::size_t choose_option(const Operation& operation);
  void touch(const void* address, std::size_t size, const ShadowMemory::Touch& touch);
  /// Orders the caller with all others who pass through the same word, as a lock in the kernel does.
  void pass_through(std::uint32_t& word);
  void note_step(const char* operation, Site site, std::uint64_t value = 0);

  /// Null while the checker's own code runs.
  static inline constinit Explorer* of_scenario = nullptr;

  const Options options_;
  std::set<Site> weakened_;
  Program program_;
  Result result_;
  Choices choices_;
  AtomicMemory memory_;
  ShadowMemory shadow_;
  ScenarioHeap heap_;
  std::vector<std::span<const std::byte>> racy_;
  std::array<Fiber, most_threads> fibers_;
  std::array<std::uint32_t, most_threads> membarrier_words_{};
  std::uint32_t futex_lock_ = 0;

  // Of one execution.
  std::vector<Thread> threads_;
  Thread* current_ = nullptr;
  int preemptions_left_ = 0;
  /// Whether a spinning thread is being shown the latest stores, to see whether it is stuck.
  bool is_probing_ = false;
  bool is_abandoned_ = false;
};

}  // namespace ductile::memory_model
