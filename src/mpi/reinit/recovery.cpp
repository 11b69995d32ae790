#include "mpi/reinit/recovery.hpp"

#include <algorithm>
#include <cfenv>
#include <csignal>

#include "base/current_call.hpp"
#include "messaging/entry_handshake.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/job/process.hpp"
#include "mpi/reinit/cleanup.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

int rollback_signal() {
  return SIGRTMAX - 1;
}

/// Whether a call frees something. Destructors make such calls, and must not throw.
bool releases_something(std::string_view call) {
  return call.ends_with("_free") || call.ends_with("_close") || call.ends_with("_disconnect") ||
         call.ends_with("_free_keyval");
}

}  // namespace

bool Recovery::has_failure() const {
  return is_in_region() && this_process().region().has_failure();
}

int Recovery::state() const {
  if (has_survived_) {
    return constant::reinit_survivor;
  }
  return this_process().welcome().arrival == control::Arrival::for_region ? constant::reinit_replacement
                                                                          : constant::reinit_new;
}

void Recovery::add_callbacks(const Callbacks& callbacks) {
  const std::lock_guard lock(mutex_);
  // The innermost tool is the first to come back from MPI_Init in a replacement.
  callbacks_.insert(std::ranges::upper_bound(callbacks_, callbacks.tool, std::greater(), &Callbacks::tool),
                    callbacks);
}

std::vector<Recovery::Callbacks> Recovery::callbacks() const {
  const std::lock_guard lock(mutex_);
  return callbacks_;
}

void Recovery::run_region(FunctionRef<void()> body, Style style) {
  if (Phase phase = Phase::before; !phase_.compare_exchange_strong(phase, Phase::inside)) {
    fail(ErrorClass::reinit, "a program can call it only once, and {}",
         phase == Phase::inside ? "not from within the resilient function" : "its region has ended");
  }
  style_ = style;
  depth_ = messaging::CallScope::depth();
  thread_ = ::pthread_self();
  if (style.own_code != nullptr) {
    own_code_ = os::object_holding(style.own_code);
    os::prepare_to_inspect_from_signals();
    // Without SA_RESTART, so that a call which blocks in the C library comes back.
    struct sigaction action {};
    action.sa_handler = on_signal;
    ::sigaction(rollback_signal(), &action, nullptr);
  }
  this_process().region().set_driver(*this);
  try {
    while (!pass_through(body)) {
      return_to_entry();
    }
  } catch (...) {
    stage_ = Stage::nothing;
    phase_ = Phase::after;
    throw;
  }
  phase_ = Phase::after;
}

void Recovery::return_to_entry() {
  std::vector<Callbacks> tools;
  const auto call_tools = [&] {
    for (const Callbacks& tool : tools) {
      if (tool.after_cleanup != nullptr) {
        tool.after_cleanup(tool.data);
      }
    }
  };
  do {
    tear_down();
    tools = callbacks();
  } while (!run_stage(Stage::callbacks, call_tools));
}

bool Recovery::pass_through(FunctionRef<void()> body) {
  runtime::ReinitRegion& region = this_process().region();
  current_call = "MPIX_Reinit";
  if (!region.enter()) {
    return false;
  }
  comm_world().enter_region();
  comm_self().enter_region();
  const bool has_returned = run_stage(Stage::function, body);
  current_call = "MPIX_Reinit";
  return has_returned && region.leave();
}

bool Recovery::run_stage(Stage stage, FunctionRef<void()> body) {
  // A signal handler starts with the default rounding and flushing, which a jump from it would keep.
  std::fenv_t arithmetic;
  std::fegetenv(&arithmetic);
  if (sigsetjmp(entry_, 1) == 0) {
    stage_ = stage;
    body();
  } else {
    std::fesetenv(&arithmetic);
  }
  stack_limit_ = nullptr;
  stage_ = Stage::nothing;
  messaging::CallScope::set_depth(depth_);
  return !has_failure();
}

void Recovery::tear_down() {
  has_survived_ = true;
  has_thrown_ = false;
  std::vector<Callbacks> tools = callbacks();
  std::ranges::reverse(tools);
  for (const Callbacks& tool : tools) {
    if (tool.before_cleanup != nullptr) {
      tool.before_cleanup(tool.data);
    }
  }
  // Other threads can still call MPI meanwhile, so a delete callback may join one.
  delete_attributes_of_old_epoch();
  const messaging::CallExclusion alone;
  messaging::CallScope::unhook_every_call();
  begin_next_epoch();
}

void Recovery::test_failure() {
  if (!has_failure()) {
    return;
  }
  if (is_due(1)) {
    is_jump_wanted_ = true;
  }
  fail(ErrorClass::proc_failed,
       "a process has failed, and only the caller of MPIX_Reinit rolls back, from outside any callback");
}

bool Recovery::is_due(unsigned calls) const {
  // From a callback the jump would skip the frames of the call that made it.
  return thread_ == ::pthread_self() && stage_ != Stage::nothing &&
         messaging::CallScope::depth() == depth_ + calls && has_failure();
}

void Recovery::on_call() {
  if (!has_failure()) {
    messaging::CallScope::unhook_every_call();
  }
  if (!is_due(1) || stage_ != Stage::function) {
    return;
  }
  if (style_.thrower != nullptr ? !has_thrown_ && !releases_something(current_call)
                                : inspect_runtimes().is_clear) {
    fail(ErrorClass::proc_failed, "a process has failed");
  }
}

void Recovery::roll_back_if_due() {
  if (!is_due(0)) {
    return;
  }
  const bool is_wanted = std::exchange(is_jump_wanted_, false);
  if (stage_ == Stage::function && style_.thrower != nullptr) {
    if (!releases_something(current_call)) {
      has_thrown_ = true;
      style_.thrower();
    }
  } else if (stage_ == Stage::callbacks || is_wanted) {
    jump();
  } else if (style_.own_code != nullptr) {
    const os::StackInspection inspection = inspect_runtimes();
    if (inspection.is_clear) {
      jump();
    }
    if (inspection.return_slot) {
      os::divert_return(inspection.return_slot, jump);
    }
  }
}

/// Whether the stack may be left by a jump from an MPI call. Libraries that call MPI must expect that. But a
/// runtime that calls the program's code from within its own work, such as OpenMP's, cannot be left.
os::StackInspection Recovery::inspect_runtimes() const {
  const std::vector<os::CodeRange> runtimes =
      os::objects_named({"libc.so", "libpthread.so", "libgomp", "libomp", "libiomp", "libtbb", "libgfortran",
                         "libpython", "libffi", "libasan"});
  return os::inspect_stack(stack_limit_, false, [&](std::uintptr_t code) {
    return std::ranges::none_of(runtimes,
                                [&](const os::CodeRange& runtime) { return runtime.contains(code); });
  });
}

void Recovery::jump() {
  Recovery& self = *the_recovery;
  // siglongjmp unblocks the rollback signal before it has left the old frames, so the handler must find no
  // stack to inspect.
  self.stack_limit_ = nullptr;
  siglongjmp(self.entry_, 1);
}

/// At an arbitrary instruction any library may hold a lock, so only the program's own code can be left.
void Recovery::on_signal(int /*signal*/) {
  const Recovery& self = *the_recovery;
  const void* limit = self.stack_limit_;
  if (limit == nullptr || self.thread_ != ::pthread_self() || !self.has_failure()) {
    return;
  }
  const os::StackInspection inspection =
      os::inspect_stack(limit, true, [&](std::uintptr_t code) { return self.own_code_.contains(code); });
  if (inspection.is_clear) {
    jump();
  }
  if (inspection.return_slot) {
    os::divert_return(inspection.return_slot, jump);
  }
}

void Recovery::request_rollback() {
  if (style_.own_code == nullptr && style_.thrower == nullptr) {
    return;
  }
  messaging::CallScope::hook_every_call(*this);
  if (style_.own_code != nullptr && stage_ == Stage::function && !this_process().has_several_threads()) {
    ::pthread_kill(thread_, rollback_signal());
  }
}

}  // namespace ductile::mpi
