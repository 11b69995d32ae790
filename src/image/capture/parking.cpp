#include "image/capture/parking.hpp"

#include <linux/futex.h>
#include <linux/rseq.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "image/cpu/cpu.hpp"
#include "image/hooks/credentials.hpp"
#include "image/hooks/deadlines.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/sleeps.hpp"
#include "image/hooks/thread_ids.hpp"
#include "image/hooks/transfers.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/futex.hpp"

// glibc registers restartable sequences from 2.35 on, and then has these.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] const std::ptrdiff_t __rseq_offset;
extern "C" [[gnu::weak, gnu::visibility("default")]] const unsigned __rseq_size;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ductile::image {
namespace {

constexpr int parking_signal = 33;

/// A thread that is ending has its signals blocked, and may wait for a lock that a parked thread holds. So if
/// not all threads have parked in time, they are released, and the next attempt waits twice as long.
constexpr os::Nanoseconds first_timeout = 20 * os::millisecond;
constexpr os::Nanoseconds last_timeout = 3 * os::second;

/// This state is global, because a signal handler can reach nothing else.
struct ParkingState {
  std::atomic_flag is_locked;
  /// Odd while threads are to park.
  std::atomic<std::uint32_t> generation{0};
  std::atomic<std::uint32_t> count{0};
  /// How often a thread has been in no place to park.
  std::atomic<std::uint32_t> declined{0};
  std::uint64_t vdso = 0;
  std::uint64_t vdso_size = 0;
  ParkedThread* threads = nullptr;
  pid_t saver = 0;
  ParkingRule may_park = nullptr;
  const FunctionRef<void(ParkedThread*)>* work = nullptr;
  std::atomic<std::uint32_t> unrestored{0};
  cpu::SignalAction libc_action;

  void lock() {
    while (is_locked.test_and_set()) {
      ::sched_yield();
    }
  }
  void unlock() { is_locked.clear(); }
};
constinit ParkingState parking;

ParkedThread describe_self(ucontext_t* frame) {
  ParkedThread self{.frame = frame,
                    .thread_pointer = static_cast<std::byte*>(__builtin_thread_pointer()),
                    .id = own_thread_id(),
                    .error_number = errno};
  self.is_leader = self.id == os::real_pid();
  self.words = find_own_thread_words();
  self.id_in_libc = own_id_in_libc(self.words);
  self.mutexes = note_own_mutexes();
  ::prctl(PR_GET_NAME, self.name.data());
  ::syscall(SYS_get_robust_list, 0, &self.robust_list, &self.robust_list_size);
  self.clocks.save_usage();
  self.modes = cpu::ThreadModes::read();
  return self;
}

/// A thread that counts as parked stays out of the C library, whose code may be rewritten meanwhile.
void call_futex(const std::atomic<std::uint32_t>& word, std::uint64_t operation, std::uint32_t value) {
  os::raw_system_call(SYS_futex, {reinterpret_cast<std::uint64_t>(&word), operation, value});
}

void wait_while(const std::atomic<std::uint32_t>& word, std::uint32_t value) {
  while (word == value) {
    call_futex(word, FUTEX_WAIT, value);
  }
}

void wait_for_release(ParkedThread& self, std::uint32_t generation) {
  while (parking.generation == generation) {
    if (const std::atomic_ref is_asked(self.is_to_copy_signals); is_asked) {
      self.queued_signals.copy(QueuedSignals::Target::this_thread);
      is_asked = false;
    }
    call_futex(parking.generation, FUTEX_WAIT, generation);
  }
}

void leave_handler(const ParkedThread& self, unsigned restarts) {
  resume_interrupted_call(*self.frame, parking_signal, restarts);
  errno = self.error_number;
}

void on_parking_signal(int signal, siginfo_t* information, void* frame) {
  if (information->si_code != SI_QUEUE) {
    if (parking.libc_action.handler != nullptr) {
      reinterpret_cast<decltype(&on_parking_signal)>(parking.libc_action.handler)(signal, information, frame);
    }
    return;
  }
  if (follow_credential_change(*information)) {
    return;
  }
  ParkedThread self = describe_self(static_cast<ucontext_t*>(frame));
  const bool is_ready =
      self.id == parking.saver || (is_safe_to_park(*self.frame) && parking.may_park(*self.frame, signal));
  parking.lock();
  const std::uint32_t generation = parking.generation;
  const bool parks = is_ready && generation % 2 == 1;
  self.is_saver = parks && self.id == parking.saver;
  if (parks) {
    self.next = std::exchange(parking.threads, &self);
    ++parking.count;
  }
  parking.unlock();
  if (self.is_saver) {
    (*parking.work)(parking.threads);
  } else if (parks) {
    call_futex(parking.count, FUTEX_WAKE, 1);
    wait_for_release(self, generation);
  } else if (!is_ready) {
    ++parking.declined;
    call_futex(parking.count, FUTEX_WAKE, 1);
  }
  leave_handler(self, restart_count());
}

void install_parking_handler() {
  const cpu::SignalAction ours =
      cpu::action_for(reinterpret_cast<void*>(on_parking_signal), SA_SIGINFO | SA_RESTART);
  cpu::SignalAction present;
  ::syscall(SYS_rt_sigaction, parking_signal, nullptr, &present, sizeof present.mask);
  if (present.handler != ours.handler) {
    parking.libc_action = (present.flags & SA_SIGINFO) != 0 ? present : cpu::SignalAction{};
    ::syscall(SYS_rt_sigaction, parking_signal, &ours, nullptr, sizeof ours.mask);
  }
}

bool send_parking_signal(pid_t thread) {
  siginfo_t information{};
  information.si_signo = parking_signal;
  information.si_code = SI_QUEUE;
  return try_to_queue_signal(thread, information);
}

std::uint64_t count_threads(CaptureContext& context) {
  std::uint64_t count = 0;
  context.read_lines("/proc/self/status", [&](std::string_view line) {
    if (line.starts_with("State:\tZ")) {
      context.fail("its main thread has ended");
    }
    count = line.starts_with("Threads:") ? TextScanner(line).skip_words(1).number() : count;
  });
  return count;
}

bool is_parked(pid_t thread) {
  parking.lock();
  const ParkedThread* parked = find_parked(parking.threads, thread);
  parking.unlock();
  return parked != nullptr || thread == parking.saver;
}

bool try_to_park(CaptureContext& context, os::Nanoseconds deadline) {
  ++parking.generation;
  CaptureVector<pid_t> signalled(&context.scratch_memory());
  std::uint32_t declined = parking.declined;
  for (os::Nanoseconds next_search = 0; os::now() < deadline;) {
    // Only a thread that is not parked can start another, so this order misses none.
    const std::uint32_t parked = parking.count;
    if (count_threads(context) == parked + 1) {
      return true;
    }
    if (const std::uint32_t earlier = std::exchange(declined, parking.declined); earlier != declined) {
      // Give that thread a moment to move on.
      signalled.clear();
      next_search = os::now() + 100 * os::microsecond;
    }
    if (os::now() >= next_search) {
      for (const pid_t thread : context.list_numbers("/proc/self/task")) {
        if (std::ranges::count(signalled, thread) == 0 && !is_parked(thread) && send_parking_signal(thread)) {
          signalled.push_back(thread);
        }
      }
      next_search = os::now() + 5 * os::millisecond;
    }
    os::futex_wait(parking.count, parked, ~0U, next_search);
  }
  return false;
}

void fail_for_unparked_thread(CaptureContext& context) {
  for (const pid_t thread : context.list_numbers("/proc/self/task")) {
    if (!is_parked(thread)) {
      const auto text = context.read_file(ShortPath("/proc/self/task/{}/comm", thread));
      const std::string_view name = TextScanner(text).word();
      if (name.starts_with("iou-")) {
        context.fail_transiently("it uses io_uring, for which the kernel runs its thread {}", thread);
      }
      context.fail_transiently(
          "its thread {} ('{}') does not stop: it is stuck in the kernel, or has blocked signal {}", thread,
          name, parking_signal);
    }
  }
  context.fail_transiently("it starts threads faster than they can be stopped");
}

/// Where the unused part of a parked thread's stack begins. Its ParkedThread and its signal frame lie above
/// that.
void* free_stack_of(ParkedThread& thread) {
  return reinterpret_cast<std::byte*>(&thread) - 256;
}

void register_restartable_sequences(const ParkedThread& self) {
  constexpr unsigned least_size = 32;
  if (&__rseq_size == nullptr || __rseq_size == 0) {
    return;
  }
  auto* area = reinterpret_cast<struct rseq*>(self.thread_pointer + __rseq_offset);
  if (static_cast<std::int32_t>(area->cpu_id) >= 0 &&
      ::syscall(SYS_rseq, area, std::max(least_size, __rseq_size), 0, cpu::rseq_signature) != 0) {
    area->cpu_id = RSEQ_CPU_ID_REGISTRATION_FAILED;
  }
}

int restore_thread(void* record) {
  const ParkedThread& self = *static_cast<ParkedThread*>(record);
  const std::uint32_t generation = parking.generation;
  ::syscall(SYS_set_tid_address, self.words.end_mark);
  ::syscall(SYS_set_robust_list, self.robust_list, self.robust_list_size);
  ::prctl(PR_SET_NAME, self.name.data());
  register_restartable_sequences(self);
  note_kernel_id(self.words, self.id_in_libc);
  take_over_mutexes(self.mutexes);
  self.clocks.restore();
  self.modes.restore();
  for (int signal = 1; signal <= 64 && !self.is_saver; ++signal) {
    if ((self.pending_signals >> (signal - 1) & 1) != 0 && signal != parking_signal) {
      signal_thread(own_thread_id(), signal);
    }
  }
  self.queued_signals.queue(QueuedSignals::Target::this_thread);
  cpu::prepare_to_return_through(*self.frame);
  --parking.unrestored;
  os::futex_wake(parking.unrestored, ~0U);
  if (self.is_saver) {
    while (const std::uint32_t left = parking.unrestored) {
      wait_while(parking.unrestored, left);
    }
  } else {
    wait_while(parking.generation, generation);
  }
  Deadline::move_to_this_host();
  leave_handler(self, restart_count() - 1);
  cpu::return_through(self.frame);
}

}  // namespace

void note_vdso(std::uint64_t start) {
  parking.vdso = start;
  parking.vdso_size = 0;
  if (const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start)) {
    parking.vdso_size = header->e_shoff;
  }
}

bool is_safe_to_park(const ucontext_t& frame) {
  return cpu::next_instruction(frame) - parking.vdso >= parking.vdso_size && may_park_at_mutexes();
}

void resume_interrupted_call(ucontext_t& frame, int signal, unsigned restarts) {
  note_parking();
  if (cpu::has_interrupted_call(frame)) {
    note_interruption(frame.uc_sigmask, signal);
  }
  const auto call = restarts != restart_count() ? cpu::find_pending_call(frame) : std::nullopt;
  if (call && (call->number == SYS_wait4 || call->number == SYS_waitid)) {
    // The call has an outdated pid, and would return one that the program does not know. So it is made here.
    std::uint64_t blocked = 0;
    call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &frame.uc_sigmask, &blocked, sizeof blocked);
    const long result = finish_wait_for_child(call->number, call->arguments);
    call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof blocked);
    cpu::finish_pending_call(frame, result);
  }
}

void park_other_threads(CaptureContext& context, ParkingRule may_park) {
  pid_t* end_mark = nullptr;
  context.check(::prctl(PR_GET_TID_ADDRESS, &end_mark), "save threads without CONFIG_CHECKPOINT_RESTORE");
  parking.may_park = may_park;
  parking.saver = own_thread_id();
  install_parking_handler();
  for (os::Nanoseconds timeout = first_timeout; !try_to_park(context, os::now() + timeout); timeout *= 2) {
    if (2 * timeout > last_timeout) {
      fail_for_unparked_thread(context);
    }
    release_threads();
    os::futex_wait(parking.unrestored, 0, ~0U, os::now() + first_timeout / 4);
  }
}

void release_threads() {
  parking.lock();
  parking.generation += parking.generation % 2;
  parking.threads = nullptr;
  parking.count = 0;
  parking.unlock();
  os::futex_wake(parking.generation, ~0U);
}

void move_parked_threads(FunctionRef<std::uint64_t(std::uint64_t)> new_address) {
  for (const ParkedThread* thread = parking.threads; thread != nullptr; thread = thread->next) {
    cpu::set_next_instruction(*thread->frame, new_address(cpu::next_instruction(*thread->frame)));
  }
}

void park_self(FunctionRef<void(ParkedThread*)> work) {
  parking.work = &work;
  send_parking_signal(parking.saver);
  parking.work = nullptr;
}

void have_signals_copied(ParkedThread& thread) {
  const std::atomic_ref is_asked(thread.is_to_copy_signals);
  for (is_asked = true; is_asked; ::sched_yield()) {
    os::futex_wake(parking.generation, ~0U);
  }
}

void restore_other_threads(CaptureContext& context) {
  constexpr int sharing =
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS;
  parking.unrestored = parking.count.load();
  context.check(SavedThreadClocks::make_room(parking.count), "make room for its threads' clocks");
  for (ParkedThread* thread = parking.threads; thread != nullptr; thread = thread->next) {
    thread->new_id = thread->is_leader ? os::real_pid()
                                       : ::clone(restore_thread, free_stack_of(*thread), sharing, thread,
                                                 nullptr, thread->thread_pointer, nullptr);
    context.check(thread->new_id, "start a thread");
  }
}

void restore_leader() {
  ParkedThread* leader = parking.threads;
  while (!leader->is_leader) {
    leader = leader->next;
  }
  cpu::run_on_stack(free_stack_of(*leader), restore_thread, leader);
}

}  // namespace ductile::image
