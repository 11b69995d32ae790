#pragma once

#include <cstddef>
#include <cstring>

namespace ductile {

/// The part of copy_bytes for sizes above 2 KiB.
void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t size);

/// memcpy for messages: without a call for one or two scalars, and quick for long ones at any alignment.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  const auto copy_both_ends = [&]<std::size_t width>() {
    std::memcpy(to, from, width);
    std::memcpy(to + size - width, from + size - width, width);
  };
  if (size > 16) {
    size > 2048 ? copy_many_bytes(to, from, size) : static_cast<void>(std::memcpy(to, from, size));
  } else if (size >= 8) {
    copy_both_ends.operator()<8>();
  } else if (size >= 4) {
    copy_both_ends.operator()<4>();
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

}  // namespace ductile
