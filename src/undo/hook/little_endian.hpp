#pragma once

#include <cstdint>

namespace ductile::undo::hook {

inline std::int32_t read_32_bits(const std::uint8_t* code) {
  return static_cast<std::int32_t>(code[0] | code[1] << 8 | code[2] << 16 | std::uint32_t{code[3]} << 24);
}

}  // namespace ductile::undo::hook
