#pragma once

namespace ductile {

/// Starts to take a cache line away from other cores, so that a later store need not wait for it.
inline void prefetch_to_write(const void* address) {
#if defined(__x86_64__)
  // The compiler emits prefetchw only with a flag that names the processor, although every x86-64 accepts it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace ductile
