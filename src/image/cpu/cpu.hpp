#pragma once

// What checkpoints need of each kind of processor. The restorer includes this file, so the inline functions
// of this folder must need no library.

#include <elf.h>
#include <sys/ucontext.h>

#include <cstdint>
#include <optional>

#include "image/format.hpp"
#include "os/raw_system_call.hpp"

namespace ductile::image::cpu {

struct PendingCall {
  long number;
  std::array<long, 6> arguments;
};

}  // namespace ductile::image::cpu

#if defined(__x86_64__)
#include "image/cpu/x86_64.hpp"
#else
#include "image/cpu/aarch64.hpp"
#endif

namespace ductile::image::cpu {

// The processor's own header defines these, and:
//
// - DUCTILE_PROGRAM_ENTRY(function), a program's first instruction, which calls `function` with the
//   address of the argument count
// - rseq_signature and oldest_glibc, as glibc has them for the processor
// - ThreadModes, what a thread may have set beside its signal frame, with `read` and `restore`
// - restoring_process_registers, which names that action in a message

[[noreturn]] inline void run_on_stack(void* top, int (*function)(void*), void* argument);
/// Starts a program as the kernel does.
[[noreturn]] inline void enter_program(std::uint64_t entry, void* initial_stack);
/// Ends the signal handler that was given this frame, from wherever the thread is.
[[noreturn]] inline void return_through(ucontext_t* frame);
inline void set_thread_pointer(std::uint64_t pointer);
/// Gives the process the state that `read_process_registers` has found in another. Returns 0 or the negated
/// error number. The callers' code must not sign return addresses.
inline long restore_process_registers(const ProcessRegisters& registers);
/// Whether the signal has made a system call fail with EINTR.
inline bool has_interrupted_call(const ucontext_t& frame);
inline std::uint64_t next_instruction(const ucontext_t& frame);
/// The system call that the thread is about to make or to restart, if any, and the way to go on behind that.
inline std::optional<PendingCall> find_pending_call(const ucontext_t& frame);
inline void finish_pending_call(ucontext_t& frame, long result);
/// Whether a relocation fills in the address through which a function is called.
inline bool binds_function(const Elf64_Rela& relocation);

/// A signal's action as the kernel takes it.
struct SignalAction {
  void* handler = nullptr;
  std::uint64_t flags = 0;
  void (*restorer)() = nullptr;
  std::uint64_t mask = 0;
};

/// An action that blocks all signals, with what the kernel needs to return from the handler.
SignalAction action_for(void* handler, std::uint64_t flags);

/// Returns 0, or -1 with errno.
int read_process_registers(ProcessRegisters& registers);
/// The right that a process here would lack for `restore_process_registers`, or null.
const char* find_missing_right(const ProcessRegisters& registers);

/// Call it once as the process starts. Returns whether the process could go on with more registers.
bool prepare_for_more_registers();
/// A capture notes the layout. The restored process adapts to this processor's, before its threads start.
void note_register_layout();
void adapt_to_registers();
/// Makes a restored thread's signal frames, from this one outwards, such that it can return through them
/// here.
void prepare_to_return_through(ucontext_t& frame);

/// Machine code for the entry of a function, which jumps to `target` or else makes the system call and
/// returns.
using Stub = std::array<std::byte, 16>;
Stub make_jump(std::uint64_t target);
Stub make_system_call(long number);

CpuInfo describe();

/// The name of something that `saved` had and `here` lacks, or null.
const char* find_missing_feature(const CpuInfo& saved, const CpuInfo& here, bool takes_more_registers);

}  // namespace ductile::image::cpu
