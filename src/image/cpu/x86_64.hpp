#pragma once

// Include cpu.hpp, which describes these.

#include <asm/prctl.h>
#include <elf.h>
#include <sys/ucontext.h>

#include <cerrno>

#include "image/format.hpp"
#include "os/raw_system_call.hpp"

#define DUCTILE_PROGRAM_ENTRY(function) \
  asm(".text\n.globl _start\n_start:\n mov %rsp, %rdi\n and $-16, %rsp\n call " #function)

namespace ductile::image::cpu {

inline constexpr std::uint32_t rseq_signature = 0x53053053;
inline constexpr const char* oldest_glibc = "GLIBC_2.2.5";

/// The number of AMX's tiles among the parts of the registers.
inline constexpr int tile_data = 18;

/// A process must ask Linux before it uses AMX's tiles, and again after an exec.
inline long ask_for_tiles() {
  constexpr int request_part = 0x1023;
  return os::raw_system_call(SYS_arch_prctl, {request_part, tile_data});
}

inline constexpr const char* restoring_process_registers = "restore the permission to use AMX";

struct ThreadModes {
  static ThreadModes read() { return {}; }
  void restore() const {}
};

[[noreturn]] inline void run_on_stack(void* top, int (*function)(void*), void* argument) {
  asm volatile("mov %0, %%rsp\n and $-16, %%rsp\n call *%1\n ud2" ::"r"(top), "r"(function), "D"(argument)
               : "memory");
  __builtin_unreachable();
}

[[noreturn]] inline void enter_program(std::uint64_t entry, void* initial_stack) {
  asm volatile("mov %1, %%rsp\n jmp *%0" ::"r"(entry), "r"(initial_stack) : "memory");
  __builtin_unreachable();
}

[[noreturn]] inline void return_through(ucontext_t* frame) {
  asm volatile("mov %0, %%rsp\n syscall" ::"r"(frame), "a"(SYS_rt_sigreturn) : "memory");
  __builtin_unreachable();
}

inline void set_thread_pointer(std::uint64_t pointer) {
  os::raw_system_call(SYS_arch_prctl, {ARCH_SET_FS, pointer});
}

inline long restore_process_registers(const ProcessRegisters& registers) {
  return (registers.permitted_parts >> tile_data & 1) != 0 ? ask_for_tiles() : 0;
}

/// The `syscall` instruction leaves its return address in rcx.
inline bool has_interrupted_call(const ucontext_t& frame) {
  const auto& registers = frame.uc_mcontext.gregs;
  return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

inline std::uint64_t next_instruction(const ucontext_t& frame) {
  return frame.uc_mcontext.gregs[REG_RIP];
}

/// An interrupted call stays known as one.
inline void set_next_instruction(ucontext_t& frame, std::uint64_t address) {
  auto& registers = frame.uc_mcontext.gregs;
  registers[REG_RCX] = has_interrupted_call(frame) ? static_cast<greg_t>(address) : registers[REG_RCX];
  registers[REG_RIP] = static_cast<greg_t>(address);
}

inline std::optional<PendingCall> find_pending_call(const ucontext_t& frame) {
  const auto& registers = frame.uc_mcontext.gregs;
  const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
  if (code[0] != 0x0f || code[1] != 0x05) {
    return std::nullopt;
  }
  return PendingCall{registers[REG_RAX],
                     {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                      registers[REG_R8], registers[REG_R9]}};
}

inline void finish_pending_call(ucontext_t& frame, long result) {
  frame.uc_mcontext.gregs[REG_RAX] = result;
  frame.uc_mcontext.gregs[REG_RIP] += 2;
}

inline bool binds_function(const Elf64_Rela& relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

}  // namespace ductile::image::cpu
