#pragma once

// For code that must stay out of the C library: it runs without one, or while that is being rewritten.

#include <sys/syscall.h>

#include <array>
#include <cstdint>

namespace ductile::os {

/// Returns the negated error number on failure.
template <class Word = std::uint64_t>
[[gnu::always_inline]] inline long raw_system_call(long call, const std::array<Word, 6>& arguments) {
  const auto [first, second, third, fourth, fifth, sixth] = arguments;
#if defined(__x86_64__)
  register Word r10 asm("r10") = fourth;
  register Word r8 asm("r8") = fifth;
  register Word r9 asm("r9") = sixth;
  asm volatile("syscall"
               : "+a"(call)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return call;
#elif defined(__aarch64__)
  register long x8 asm("x8") = call;
  register Word x0 asm("x0") = first;
  register Word x1 asm("x1") = second;
  register Word x2 asm("x2") = third;
  register Word x3 asm("x3") = fourth;
  register Word x4 asm("x4") = fifth;
  register Word x5 asm("x5") = sixth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return static_cast<long>(x0);
#else
#error "Ductile runs on x86-64 and aarch64"
#endif
}

/// Whether the 8 bytes at the address can be read. The kernel reads a signal mask before it rejects what it
/// is to do with that.
inline bool is_readable(std::uint64_t address) {
  constexpr std::uint64_t no_such_action = 99;
  constexpr long bad_address = -14;
  return address != 0 && raw_system_call(SYS_rt_sigprocmask, {no_such_action, address, 0, 8}) != bad_address;
}

#if defined(__aarch64__)
/// Whether the instruction at the address is `svc 0`.
inline bool is_system_call_at(std::uint64_t address) {
  return is_readable(address) && *reinterpret_cast<const std::uint32_t*>(address) == 0xd400'0001;
}
#endif

}  // namespace ductile::os
