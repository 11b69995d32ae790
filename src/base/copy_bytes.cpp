#include "base/copy_bytes.hpp"

#include <cstdint>

#include "base/ids.hpp"
#include "base/prefetch.hpp"

namespace ductile {
namespace {

template <std::size_t width>
[[gnu::always_inline]] inline void copy_line(std::byte* to, const std::byte* from) {
  using Vector [[gnu::vector_size(width)]] = char;
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < cache_line; offset += width) {
    Vector piece;
    std::memcpy(&piece, from + offset, width);
    std::memcpy(to + offset, &piece, width);
  }
}

template <std::size_t width>
[[gnu::always_inline]] inline void copy_lines(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t ahead = 8 * cache_line;
  std::size_t done = -reinterpret_cast<std::uintptr_t>(to) % cache_line;
  copy_line<width>(to, from);
  // Fetching past the end could take a line from the core that is still working on it.
  for (; done + ahead < size; done += cache_line) {
    __builtin_prefetch(from + done + ahead);
    prefetch_to_write(to + done + ahead);
    copy_line<width>(to + done, from + done);
  }
  for (; done + cache_line < size; done += cache_line) {
    copy_line<width>(to + done, from + done);
  }
  copy_line<width>(to + size - cache_line, from + size - cache_line);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void copy_lines_with_avx2(std::byte* to, const std::byte* from, std::size_t size) {
  copy_lines<32>(to, from, size);
}
#endif

}  // namespace

// This avoids memcpy, which uses the processor's string instruction until the data outgrows the caches. On
// AMD's processors that instruction takes a quarter longer between two cores, and up to ten times longer
// between unaligned addresses, such as malloc's.
void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t larger_than_caches = 32 * mebibyte;
  if (size >= larger_than_caches) {
    std::memcpy(to, from, size);
    return;
  }
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return copy_lines_with_avx2(to, from, size);
  }
#endif
  copy_lines<16>(to, from, size);
}

}  // namespace ductile
