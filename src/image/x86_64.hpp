#pragma once

// All processor-specific code of checkpoints is here and in x86_64.cpp. The restorer includes this file, so
// its inline functions must need no library.

#include <asm/prctl.h>
#include <elf.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "image/format.hpp"
#include "image/plan.hpp"

#if !defined(__x86_64__)
#error "checkpoints need a counterpart of this file for this processor"
#endif

/// Defines a program's first instruction, which calls `function` with the address of its argument count.
#define DUCTILE_PROGRAM_ENTRY(function) \
  asm(".text\n.globl _start\n_start:\n mov %rsp, %rdi\n and $-16, %rsp\n call " #function)

namespace ductile::image::cpu {

inline constexpr std::uint32_t rseq_signature = 0x53053053;

/// Returns the negated error number on failure.
inline long system_call(long call, const std::array<std::uint64_t, 6>& arguments) {
  register std::uint64_t fourth asm("r10") = arguments[3];
  register std::uint64_t fifth asm("r8") = arguments[4];
  register std::uint64_t sixth asm("r9") = arguments[5];
  asm volatile("syscall"
               : "+a"(call)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return call;
}

[[noreturn]] inline void run_on_stack(void* top, int (*function)(void*), void* argument) {
  asm volatile("mov %0, %%rsp\n and $-16, %%rsp\n call *%1\n ud2" ::"r"(top), "r"(function), "D"(argument)
               : "memory");
  __builtin_unreachable();
}

/// Ends the signal handler that was given this frame, from wherever the thread is.
[[noreturn]] inline void return_through(ucontext_t* frame) {
  asm volatile("mov %0, %%rsp\n syscall" ::"r"(frame), "a"(SYS_rt_sigreturn) : "memory");
  __builtin_unreachable();
}

inline PlannedCall setting_thread_pointer(std::uint64_t pointer) {
  return {.call = SYS_arch_prctl, .arguments = {ARCH_SET_FS, pointer}};
}

/// Whether the signal has made a system call fail with EINTR. The `syscall` instruction leaves its return
/// address in rcx.
inline bool has_interrupted_call(const ucontext_t& frame) {
  const auto& registers = frame.uc_mcontext.gregs;
  return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

/// Whether a relocation fills in the address through which a function is called.
inline bool binds_function(const Elf64_Rela& relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

/// A signal's action as the kernel takes it.
struct SignalAction {
  void* handler = nullptr;
  std::uint64_t flags = 0;
  void (*restorer)() = nullptr;
  std::uint64_t mask = 0;
};

/// An action that blocks all signals, with what the kernel needs to return from the handler.
SignalAction action_for(void* handler, std::uint64_t flags);

/// Whether the process has asked Linux for AMX's tiles. An exec takes that leave away.
bool may_use_tiles();
/// Returns as a system call does.
long ask_for_tiles();
/// Linux gives a thread room for the tiles when it first uses them. Until then it would take a frame that
/// holds them for damaged, and drop all but the oldest registers.
void make_room_for(const ucontext_t& frame);

CpuInfo describe();

/// The name of something that `saved` had and `here` lacks, or null.
const char* find_missing_feature(const CpuInfo& saved, const CpuInfo& here);

}  // namespace ductile::image::cpu
