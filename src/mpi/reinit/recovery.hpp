#pragma once

#include <pthread.h>

#include <atomic>
#include <csetjmp>
#include <mutex>
#include <vector>

#include "base/function_ref.hpp"
#include "messaging/entry_handshake.hpp"
#include "mpi/binding/rollback.hpp"
#include "mpi/object/process_wide.hpp"
#include "os/stack_walk.hpp"
#include "runtime/reinit_region.hpp"

namespace ductile::mpi {

/// Where the process stands with respect to MPIX_Reinit, and how it gets back to the region's entry.
class Recovery final : public Rollback, runtime::ReinitRegion::Driver, messaging::CallHook {
 public:
  using Function = void(void* data);

  /// How the program's function is left after a failure.
  struct Style {
    /// For the asynchronous mode: an address in the program's code. Else null.
    const void* own_code = nullptr;
    /// If set, it is called instead of jumping.
    void (*thrower)() = nullptr;
  };

  struct Callbacks {
    Function* before_cleanup;
    Function* after_cleanup;
    void* data;
    /// The id of the QMPI tool that they belong to, or 0.
    int tool;
  };

  // Any thread may call these.

  bool is_in_region() const override { return phase_ == Phase::inside; }
  bool has_failure() const override;
  /// One of the MPIX_REINIT_ states.
  int state() const;
  void add_callbacks(const Callbacks& callbacks);

  /// Runs `body` until all ranks have come through it in one epoch. It calls the program by call_program.
  void run_region(FunctionRef<void()> body, Style style);

  template <class Result, class... Arguments>
  [[gnu::noinline]] Result call_program(Result (*function)(Arguments...), Arguments... arguments) {
    const StackMark mark(stack_limit_, __builtin_frame_address(0));
    return function(arguments...);
  }

  /// If a process has failed, the current call ends with that error, and then rolls back if it can.
  void test_failure();
  void roll_back_if_due() override;

 private:
  enum class Phase { before, inside, after };
  /// What the thread is running that a failure can cut short.
  enum class Stage { nothing, function, callbacks };

  /// While it lives, `stack_limit_` marks the frame that calls the program.
  class StackMark : Pinned {
   public:
    StackMark(std::atomic<const void*>& limit, const void* frame) : limit_(limit) { limit_ = frame; }
    ~StackMark() { limit_ = nullptr; }

   private:
    std::atomic<const void*>& limit_;
  };

  /// These return whether they got through without a failure.
  bool pass_through(FunctionRef<void()> body);
  bool run_stage(Stage stage, FunctionRef<void()> body);

  /// Cleans up and runs the tools' callbacks, as often as failures make it start again.
  void return_to_entry();
  void tear_down();
  std::vector<Callbacks> callbacks() const;

  /// Whether the caller is the region's thread, is nested exactly `calls` MPI calls below the program's code,
  /// and must roll back.
  bool is_due(unsigned calls) const;
  os::StackInspection inspect_runtimes() const;
  [[noreturn]] static void jump();
  static void on_signal(int signal);
  void request_rollback() override;
  /// While a rollback is requested, a call that can lead to it fails at once.
  void on_call() override;

  std::atomic<Phase> phase_{Phase::before};
  std::atomic<Stage> stage_{Stage::nothing};
  std::atomic<bool> has_survived_{false};
  std::atomic<pthread_t> thread_{};
  Style style_;
  os::CodeRange own_code_;
  /// How many calls the thread is in while the program's function runs.
  unsigned depth_ = 0;
  std::atomic<const void*> stack_limit_{nullptr};
  bool is_jump_wanted_ = false;
  bool has_thrown_ = false;
  sigjmp_buf entry_{};
  mutable std::mutex mutex_;
  std::vector<Callbacks> callbacks_;
};

inline ProcessWide<Recovery> the_recovery;

}  // namespace ductile::mpi
