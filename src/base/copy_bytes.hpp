#pragma once

#include <cstddef>
#include <cstring>

namespace ductile {

inline constexpr std::size_t largest_plain_copy = 2048;

/// The part of copy_bytes for larger sizes. See copy_tuner.hpp.
void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t size);

/// For a part of a message that is too long to stay in the caches, and should not empty them.
void copy_uncached_bytes(std::byte* to, const std::byte* from, std::size_t size);

/// memcpy for messages: without a call for one or two scalars, and quick for long ones at any alignment.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  const auto copy_both_ends = [&]<std::size_t width>() {
    std::memcpy(to, from, width);
    std::memcpy(to + size - width, from + size - width, width);
  };
  if (size > 16) {
    size > largest_plain_copy ? copy_many_bytes(to, from, size)
                              : static_cast<void>(std::memcpy(to, from, size));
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
