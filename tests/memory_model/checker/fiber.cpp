#include "checker/fiber.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace ductile::memory_model {
namespace {

/// The executable's thread-local variables, without those of its libraries.
std::span<std::byte> find_thread_locals() {
  std::span<std::byte> found;
  ::dl_iterate_phdr(
      [](dl_phdr_info* executable, std::size_t /*size*/, void* result) {
        for (const auto& segment : std::span(executable->dlpi_phdr, executable->dlpi_phnum)) {
          if (segment.p_type == PT_TLS) {
            *static_cast<std::span<std::byte>*>(result) = {static_cast<std::byte*>(executable->dlpi_tls_data),
                                                           segment.p_memsz};
          }
        }
        return 1;
      },
      &found);
  return found;
}

const std::span<std::byte> live_thread_locals = find_thread_locals();
const std::vector<std::byte> initial_thread_locals(live_thread_locals.begin(), live_thread_locals.end());

bool lies_in(std::span<const std::byte> bytes, const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(bytes.data()) <
         bytes.size();
}

}  // namespace

Fiber::Fiber() {
  ::getcontext(&context_);
}

void Fiber::restart(void (*entry)()) {
  thread_locals_ = initial_thread_locals;
  context_.uc_stack = {.ss_sp = stack_.get(), .ss_size = stack_size};
  ::makecontext(&context_, entry, 0);
}

void Fiber::resume() {
  std::ranges::swap_ranges(thread_locals_, live_thread_locals);
  ::swapcontext(&resumer_, &context_);
  std::ranges::swap_ranges(thread_locals_, live_thread_locals);
}

void Fiber::suspend() {
  ::swapcontext(&context_, &resumer_);
}

bool Fiber::is_private(const void* address) const {
  return lies_in({stack_.get(), stack_size}, address) || lies_in(live_thread_locals, address);
}

}  // namespace ductile::memory_model
