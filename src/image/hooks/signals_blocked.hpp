#pragma once

#include <csignal>
#include <cstdint>

#include "base/pinned.hpp"
#include "image/x86_64.hpp"

namespace ductile::image {

/// Blocks all signals, also those of the C library, and so keeps the thread from being parked meanwhile.
class SignalsBlocked : Pinned {
 public:
  SignalsBlocked() { exchange_mask(); }
  ~SignalsBlocked() { exchange_mask(); }

 private:
  void exchange_mask() {
    const auto address = reinterpret_cast<std::uint64_t>(&other_mask_);
    cpu::system_call(SYS_rt_sigprocmask, {SIG_SETMASK, address, address, sizeof other_mask_});
  }

  std::uint64_t other_mask_ = ~std::uint64_t{0};
};

}  // namespace ductile::image
