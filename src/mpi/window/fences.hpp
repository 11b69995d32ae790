#pragma once

// A direct put or get is a plain copy, which the processor may reorder with later accesses. So each call that
// completes one ends with one of these fences.

#include <atomic>

namespace ductile::mpi {

/// Orders the caller's loads and stores, and the direct transfers among them, before all that follows.
inline void complete_direct_transfers() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// The same for loads alone. On x86-64 it is no instruction, since nothing overtakes a load there.
inline void complete_direct_gets() {
  std::atomic_thread_fence(std::memory_order_acquire);
}

}  // namespace ductile::mpi
