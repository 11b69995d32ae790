#pragma once

// What the hook's installation needs of each kind of processor.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/ucontext.h>

#include <cerrno>

#include "undo/hook/interception.hpp"
#include "undo/hook/replacements.hpp"

namespace ductile::undo::hook {

/// Where a signal has interrupted a thread.
struct InterruptedCode {
  std::uint64_t next_instruction;
  const std::uint64_t* stack;
  /// A return address that is not on the stack yet, or 0.
  std::uint64_t link;
};

#if defined(__x86_64__)

/// movabs $target, %rax; jmp *%rax
struct [[gnu::packed]] Jump {
  bool is_in_place() const { return load == Jump().load && jump == Jump().jump; }

  std::uint16_t load = 0xb848;
  Function* target = nullptr;
  std::uint16_t jump = 0xe0ff;
};

inline void publish_code(std::uint64_t /*address*/, std::uint64_t /*size*/) {}

inline std::uint64_t without_signature(std::uint64_t return_address) {
  return return_address;
}

inline InterruptedCode locate(const ucontext_t& frame) {
  const auto& registers = frame.uc_mcontext.gregs;
  return {static_cast<std::uint64_t>(registers[REG_RIP]),
          reinterpret_cast<const std::uint64_t*>(registers[REG_RSP]), 0};
}

/// Whether the thread has made its system call, or is at one that changes no file. The `syscall` instruction
/// leaves its return address in rcx. A call that is to be restarted has been blocked, and so is not on a
/// file.
inline bool is_past_change(const ucontext_t& frame) {
  const auto next = frame.uc_mcontext.gregs[REG_RIP];
  const auto last_return = frame.uc_mcontext.gregs[REG_RCX];
  const auto* code = reinterpret_cast<const unsigned char*>(last_return);
  return (last_return == next || last_return == next + 2) && code[-2] == 0x0f && code[-1] == 0x05;
}

#else

/// ldr x16, target; br x16
struct [[gnu::packed]] Jump {
  bool is_in_place() const { return load == Jump().load && jump == Jump().jump; }

  std::uint32_t load = 0x5800'0050;
  std::uint32_t jump = 0xd61f'0200;
  Function* target = nullptr;
};

/// Makes all cores fetch the new instructions.
inline void publish_code(std::uint64_t address, std::uint64_t size) {
  for (std::uint64_t word = address; word < address + size; word += 4) {
    asm volatile("dc cvau, %0\n dsb ish\n ic ivau, %0\n dsb ish\n isb" ::"r"(word) : "memory");
  }
}

/// Pointer authentication uses the bits above the address.
inline std::uint64_t without_signature(std::uint64_t return_address) {
  return return_address << 16 >> 16;
}

inline InterruptedCode locate(const ucontext_t& frame) {
  const mcontext_t& registers = frame.uc_mcontext;
  return {registers.pc, reinterpret_cast<const std::uint64_t*>(registers.sp), registers.regs[30]};
}

/// Whether the thread has made its system call, or is at one that changes no file. A blocked call that is to
/// be restarted looks just like one that is yet to begin, so its arguments decide.
inline bool is_past_change(const ucontext_t& frame) {
  const mcontext_t& registers = frame.uc_mcontext;
  if (!os::is_system_call_at(registers.pc)) {
    return os::is_system_call_at(registers.pc - 4);
  }
  const auto number = static_cast<long>(registers.regs[8]);
  struct stat status {};
  if (number == SYS_openat) {
    return system_call(SYS_newfstatat, registers.regs[0], registers.regs[1], &status, 0) == 0 &&
           !S_ISREG(status.st_mode);
  }
  const int written = number == SYS_splice || number == SYS_copy_file_range ? 2 : number == SYS_mmap ? 4 : 0;
  const bool is_on_file =
      system_call(SYS_fstat, registers.regs[written], &status) == 0 && S_ISREG(status.st_mode);
  return !takes_path(number) && (!is_on_file || number == SYS_fcntl || number == SYS_flock);
}

#endif

/// Writes to code that no thread is running, or to an object's constant tables, which may share a page with
/// code.
template <class Value>
bool overwrite(Elf64_Addr address, const Value& value) {
  // There is no C library to tell the size of a page. Linux rejects a start that is not a page's.
  Elf64_Addr page = 0;
  Elf64_Addr size = 0;
  long result = -EINVAL;
  for (Elf64_Addr page_size = smallest_page; result == -EINVAL && page_size <= 65536; page_size *= 4) {
    page = address / page_size * page_size;
    size = address + sizeof value - page;
    result = system_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC);
  }
  if (result != 0) {
    return false;
  }
  *reinterpret_cast<Value*>(address) = value;
  publish_code(address, sizeof value);
  system_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC);
  return true;
}

}  // namespace ductile::undo::hook
