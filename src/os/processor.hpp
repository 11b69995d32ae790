#pragma once

#include <cstddef>
#include <cstdint>

namespace ductile::os {

/// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  // Most Arm cores ignore `yield`. This one takes about as long as x86's `pause`.
  asm volatile("isb");
#endif
}

void yield();

unsigned current_processor();

/// The size of a core's second-level cache, or zero if that is not known.
std::size_t private_cache_size();

/// How often this thread has had to give its processor to another.
std::int64_t times_preempted();

/// Prepares fence_other_threads, and returns whether the kernel offers it. Call it early: it is quick only
/// while the process has one thread.
bool enable_fencing_other_threads();

/// Acts as if every other thread of this process had run a full memory fence.
void fence_other_threads();

}  // namespace ductile::os
