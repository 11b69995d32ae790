#pragma once

// Parking stops a process's threads in a signal handler, where their registers lie on their stacks. They go
// on either in the same process, or in a new one that has been given its memory. The thread that parks the
// others and writes the image is the saver.
//
// The signal is the one with which the C library has all threads change their user id. The C library lets a
// program neither block nor handle it, so parking takes none of the program's signals.

#include <sys/types.h>
#include <sys/ucontext.h>

#include <array>
#include <cstdint>

#include "image/capture/queued_signals.hpp"
#include "image/capture_context.hpp"
#include "image/cpu/cpu.hpp"
#include "image/hooks/clocks.hpp"
#include "image/hooks/mutexes.hpp"
#include "image/hooks/thread_ids.hpp"

namespace ductile::image {

/// What the kernel keeps for a thread beside its registers. It lies on the thread's stack.
struct ParkedThread {
  ParkedThread* next = nullptr;
  ucontext_t* frame = nullptr;
  std::byte* thread_pointer = nullptr;
  ThreadWords words;
  MutexOwnership mutexes;
  void* robust_list = nullptr;
  std::size_t robust_list_size = 0;
  pid_t id = 0;
  pid_t new_id = 0;
  pid_t id_in_libc = 0;
  int error_number = 0;
  bool is_leader = false;
  bool is_saver = false;
  bool is_to_copy_signals = false;
  /// The pending signals that are not among `queued_signals`.
  std::uint64_t pending_signals = 0;
  QueuedSignals queued_signals;
  std::array<char, 16> name{};
  SavedThreadClocks clocks;
  cpu::ThreadModes modes;
};

/// The thread that had this id at the checkpoint, or null.
inline const ParkedThread* find_parked(const ParkedThread* threads, pid_t id) {
  while (threads != nullptr && threads->id != id) {
    threads = threads->next;
  }
  return threads;
}

/// Says, in the handler of `signal`, whether the thread may be parked where it is. A thread that may not is
/// asked again when it sends itself that signal, or at the next attempt.
using ParkingRule = bool (*)(const ucontext_t& frame, int signal);

/// Notes where the kernel's vDSO is. No thread is parked there, since another kernel's may take its place.
void note_vdso(std::uint64_t start);
/// Whether a thread that a signal has interrupted here may be parked, as far as this layer is concerned.
bool is_safe_to_park(const ucontext_t& frame);

/// A handler in which the thread may have been parked calls this last. `restarts` is what restart_count was
/// as the handler began.
void resume_interrupted_call(ucontext_t& frame, int signal, unsigned restarts);

/// Parks all threads but the caller, or fails. Either way, release_threads must follow.
void park_other_threads(CaptureContext& context, ParkingRule may_park);
void release_threads();
/// Has each parked thread go on at the address that the function gives for its next instruction.
void move_parked_threads(FunctionRef<std::uint64_t(std::uint64_t)> new_address);

/// Parks the caller too, and has it run `work` meanwhile with the list of all threads. It returns when that
/// is done, and once more in each process that is restored from what `work` has saved.
void park_self(FunctionRef<void(ParkedThread*)> work);

/// Has another parked thread fill in its `queued_signals`. Call it from the `work` of park_self.
void have_signals_copied(ParkedThread& thread);

/// Starts the other threads of a restored process, and gives each its `new_id`.
void restore_other_threads(CaptureContext& context);

/// Turns the caller into the saved process's main thread. Call it after restore_other_threads. Only the saver
/// goes on before release_threads.
[[noreturn]] void restore_leader();

}  // namespace ductile::image
