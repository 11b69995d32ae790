#pragma once

#include <sys/random.h>

#include <cstdint>

#include "os/system_error.hpp"

namespace ductile::os {

/// A number that nobody can foresee.
inline std::uint64_t random_number() {
  std::uint64_t number = 0;
  check(retry_interrupted([&] { return ::getrandom(&number, sizeof number, 0); }), "get random bytes");
  return number;
}

}  // namespace ductile::os
