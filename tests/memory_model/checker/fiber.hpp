#pragma once

#include <ucontext.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "base/pinned.hpp"

namespace ductile::memory_model {

/// A stack, and a copy of the program's thread-local variables, on which one thread of a scenario runs.
class Fiber : Pinned {
 public:
  Fiber();

  /// The next `resume` begins `entry`, which must not return. What was running is dropped, not unwound.
  void restart(void (*entry)());
  /// Runs the fiber until it calls `suspend`.
  void resume();
  void suspend();

  /// Whether the address is on the stack or thread-local, and so means something else in another fiber.
  bool is_private(const void* address) const;

 private:
  static constexpr std::size_t stack_size = 256 << 10;

  std::unique_ptr<std::byte[]> stack_{new std::byte[stack_size]};
  std::vector<std::byte> thread_locals_;
  ucontext_t context_{};
  ucontext_t resumer_{};
};

}  // namespace ductile::memory_model
