// The compiler may call these two for any large object, also where no C library is. The bytes are volatile so
// that it does not turn the loops back into calls.

#include <cstddef>

extern "C" [[gnu::visibility("hidden")]] void* memset(void* to, int value, std::size_t size) {
  for (std::size_t index = 0; index < size; ++index) {
    static_cast<volatile char*>(to)[index] = static_cast<char>(value);
  }
  return to;
}

extern "C" [[gnu::visibility("hidden")]] void* memcpy(void* to, const void* from, std::size_t size) {
  using Block [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = char;
  for (std::size_t index = 0; index < size / sizeof(Block); ++index) {
    static_cast<volatile Block*>(to)[index] = static_cast<const Block*>(from)[index];
  }
  for (std::size_t index = size - size % sizeof(Block); index < size; ++index) {
    static_cast<volatile char*>(to)[index] = static_cast<const char*>(from)[index];
  }
  return to;
}
