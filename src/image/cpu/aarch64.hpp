#pragma once

// Include cpu.hpp, which describes these.

#include <elf.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "image/format.hpp"
#include "os/raw_system_call.hpp"

#define DUCTILE_PROGRAM_ENTRY(function) asm(".text\n.globl _start\n_start:\n mov x0, sp\n bl " #function)

namespace ductile::image::cpu {

inline constexpr std::uint32_t rseq_signature = 0xd428bc00;
inline constexpr const char* oldest_glibc = "GLIBC_2.17";

inline constexpr const char* restoring_process_registers =
    "restore the keys of pointer authentication by ptrace";

/// Each is negative if the processor or the kernel lacks it.
struct ThreadModes {
  static ThreadModes read();
  /// A thread can return through a frame only with the vectors' lengths that it had.
  void restore() const;

  int sve_length = -1;
  int sme_length = -1;
  int enabled_keys = -1;
};

/// The sets of ptrace that hold the keys of pointer authentication, for addresses and for data of any kind.
inline constexpr std::uint64_t address_keys_set = 0x407;
inline constexpr std::uint64_t generic_key_set = 0x408;

/// Reads or writes the keys of a stopped tracee. Returns 0 or the negated error number.
inline long transfer_keys(std::uint64_t request, std::uint64_t tracee, const ProcessRegisters& registers) {
  const auto transfer = [&](std::uint64_t set, const auto& keys) {
    iovec part{const_cast<std::uint64_t*>(keys.data()), sizeof keys};
    return os::raw_system_call(SYS_ptrace, {request, tracee, set, reinterpret_cast<std::uint64_t>(&part)});
  };
  // A processor may have the keys for addresses alone.
  transfer(generic_key_set, registers.generic_key);
  return transfer(address_keys_set, registers.address_keys);
}

[[noreturn]] inline void run_on_stack(void* top, int (*function)(void*), void* argument) {
  register void* first asm("x0") = argument;
  asm volatile("and sp, %0, -16\n blr %1\n brk 0" ::"r"(top), "r"(function), "r"(first) : "memory");
  __builtin_unreachable();
}

[[noreturn]] inline void enter_program(std::uint64_t entry, void* initial_stack) {
  asm volatile("mov sp, %1\n br %0" ::"r"(entry), "r"(initial_stack) : "memory");
  __builtin_unreachable();
}

/// The kernel's frame has the signal's information before the context.
[[noreturn]] inline void return_through(ucontext_t* frame) {
  register long call asm("x8") = SYS_rt_sigreturn;
  asm volatile("mov sp, %0\n svc 0" ::"r"(reinterpret_cast<siginfo_t*>(frame) - 1), "r"(call) : "memory");
  __builtin_unreachable();
}

inline void set_thread_pointer(std::uint64_t pointer) {
  asm volatile("msr tpidr_el0, %0" ::"r"(pointer) : "memory");
}

/// The saved stacks hold return addresses that were signed with the old keys, and an exec has made new ones.
/// Only a tracer can set keys, so a child does that.
inline long restore_process_registers(const ProcessRegisters& registers) {
  if (registers.address_keys[0] == 0 && registers.address_keys[1] == 0) {
    return 0;
  }
  const auto self = static_cast<std::uint64_t>(os::raw_system_call(SYS_getpid, {}));
  os::raw_system_call(SYS_prctl, {PR_SET_PTRACER, self});
  const long child = os::raw_system_call(SYS_clone, {});
  if (child == 0) {
    long result = os::raw_system_call(SYS_ptrace, {PTRACE_SEIZE, self});
    if (result == 0) {
      os::raw_system_call(SYS_ptrace, {PTRACE_INTERRUPT, self});
      os::raw_system_call(SYS_wait4, {self, 0, __WALL});
      result = transfer_keys(PTRACE_SETREGSET, self, registers);
      os::raw_system_call(SYS_ptrace, {PTRACE_DETACH, self});
    }
    os::raw_system_call(SYS_exit, {static_cast<std::uint64_t>(-result)});
  }
  int status = 0;
  const long result =
      child < 0 ? child
                : os::raw_system_call(SYS_wait4, {static_cast<std::uint64_t>(child),
                                                  reinterpret_cast<std::uint64_t>(&status), __WALL});
  os::raw_system_call(SYS_prctl, {PR_SET_PTRACER, 0});
  return result < 0 ? result : WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

inline bool has_interrupted_call(const ucontext_t& frame) {
  return static_cast<long>(frame.uc_mcontext.regs[0]) == -EINTR &&
         os::is_system_call_at(frame.uc_mcontext.pc - 4);
}

inline std::uint64_t next_instruction(const ucontext_t& frame) {
  return frame.uc_mcontext.pc;
}

inline void set_next_instruction(ucontext_t& frame, std::uint64_t address) {
  frame.uc_mcontext.pc = address;
}

inline std::optional<PendingCall> find_pending_call(const ucontext_t& frame) {
  if (!os::is_system_call_at(frame.uc_mcontext.pc)) {
    return std::nullopt;
  }
  PendingCall call{static_cast<long>(frame.uc_mcontext.regs[8])};
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    call.arguments[index] = static_cast<long>(frame.uc_mcontext.regs[index]);
  }
  return call;
}

inline void finish_pending_call(ucontext_t& frame, long result) {
  frame.uc_mcontext.regs[0] = result;
  frame.uc_mcontext.pc += 4;
}

inline bool binds_function(const Elf64_Rela& relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

}  // namespace ductile::image::cpu
