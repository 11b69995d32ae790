#pragma once

#include <atomic>
#include <cstdint>

namespace ductile {

/// A counter that one thread at a time changes, and that any thread may read. Adding costs no more than for a
/// plain integer.
class RelaxedCounter {
 public:
  void add(std::uint64_t amount = 1) {
#ifdef __x86_64__
    // GCC makes three instructions of an atomic load and store.
    asm("addq %1, %0" : "+m"(value_) : "er"(amount));
#else
    value_.store(value() + amount, std::memory_order_relaxed);
#endif
  }

  void decrement() {
    value_.store(value() - 1, std::memory_order_relaxed);
  }
  std::uint64_t value() const {
    return value_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace ductile
