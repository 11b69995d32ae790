#pragma once

// Stops a process's threads in a signal handler, where their registers lie on their stacks, and sets them
// going again: in the same process, or in one that has been given its memory.
//
// The signal is the one with which the C library has all threads change their user id. Its functions neither
// block that one nor let a program handle it, so no signal of the program's is taken.

#include <sys/types.h>
#include <sys/ucontext.h>

#include <array>
#include <cstdint>

#include "image/capture/queued_signals.hpp"
#include "image/hooks/clocks.hpp"
#include "image/workshop.hpp"

namespace ductile::image {

/// What the kernel keeps for a thread beside its registers. It lies on the thread's stack.
struct ParkedThread {
  ParkedThread* next = nullptr;
  ucontext_t* frame = nullptr;
  std::byte* thread_pointer = nullptr;
  /// Where the C library keeps the thread's id, which the kernel clears when the thread ends.
  pid_t* cached_id = nullptr;
  void* robust_list = nullptr;
  std::size_t robust_list_size = 0;
  pid_t id = 0;
  pid_t new_id = 0;
  int error_number = 0;
  bool is_leader = false;
  bool is_saver = false;
  bool is_to_copy_signals = false;
  /// Those that are not among `queued_signals`.
  std::uint64_t pending_signals = 0;
  QueuedSignals queued_signals;
  std::array<char, 16> name{};
  SavedThreadClocks clocks;
};

/// Says in the handler of `signal` whether the thread may be parked where it is. If not, it is asked again
/// when it sends itself that signal, or after a while.
using ParkingRule = bool (*)(const ucontext_t& frame, int signal);

/// Parks all threads but the caller, or gives up. Either way, release_threads must follow.
void park_other_threads(Workshop& workshop, ParkingRule may_park);
void release_threads();

/// Parks the caller too, and has it run `work` meanwhile with the list of all threads. It returns when that
/// is done, and once more in each process that is restored from what `work` has saved.
void park_self(FunctionRef<void(ParkedThread*)> work);

/// For that work: has another thread fill in its `queued_signals`.
void have_signals_copied(ParkedThread& thread);

/// In a restored process that has only its first thread: starts the others, and gives each its `new_id`.
void revive_other_threads(Workshop& workshop);

/// Then makes the caller the saved process's first thread. Only the saver goes on before release_threads.
[[noreturn]] void revive_leader();

}  // namespace ductile::image
