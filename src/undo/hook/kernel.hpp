#pragma once

// System calls and text, without the C library.

#include <elf.h>
#include <linux/futex.h>

#include <array>
#include <cstddef>

#include "os/raw_system_call.hpp"

namespace ductile::undo::hook {

inline constexpr std::size_t smallest_page = 4096;

struct Call {
  long number;
  std::array<long, 6> arguments;

  int integer(int index) const { return static_cast<int>(arguments[index]); }

  template <class Target>
  Target* pointer(int index) const {
    return reinterpret_cast<Target*>(arguments[index]);
  }
};

/// Makes the system call. Returns the negated error number on failure.
inline long enter_kernel(const Call& call) {
  return os::raw_system_call(call.number, call.arguments);
}

template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  return enter_kernel({number, {(long)arguments...}});
}

inline bool is_error(long result) {
  return result < 0 && result > -4096;
}

/// Has the kernel compare a word, and so does not crash if that cannot be read. Returns 0 if it is equal.
inline long compare_word(std::uint64_t address, std::uint32_t value) {
  return system_call(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value);
}

/// Owns and closes a descriptor of the hook's own. Holds the negated error number if the opening has failed.
class OwnDescriptor {
 public:
  explicit OwnDescriptor(long result) : number_(static_cast<int>(result)) {}
  OwnDescriptor(const OwnDescriptor&) = delete;
  OwnDescriptor& operator=(const OwnDescriptor&) = delete;
  ~OwnDescriptor() {
    if (number_ >= 0) {
      system_call(SYS_close, number_);
    }
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// What the kernel has told the program, behind the environment that it started with. 0 if it has not.
inline std::uint64_t auxiliary_value(char** environment, std::uint64_t type) {
  while (*environment != nullptr) {
    ++environment;
  }
  const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(environment + 1);
  while (entry->a_type != AT_NULL && entry->a_type != type) {
    ++entry;
  }
  return entry->a_un.a_val;
}

/// What follows `prefix` in `text`, or null if it does not start so.
inline const char* after(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix) {
    if (*text != *prefix) {
      return nullptr;
    }
  }
  return text;
}

inline bool are_equal(const char* first, const char* second) {
  const char* rest = after(first, second);
  return rest != nullptr && *rest == '\0';
}

inline const char* base_name(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    name = *path == '/' ? path + 1 : name;
  }
  return name;
}

/// glibc's dynamic loader, by its usual names or, before 2.34, that of its file.
inline bool is_name_of_loader(const char* name) {
  return after(name, "ld-linux") != nullptr || after(name, "ld-2.") != nullptr || are_equal(name, "ld.so");
}

inline std::size_t length_of(const char* text) {
  std::size_t length = 0;
  while (text[length] != '\0') {
    ++length;
  }
  return length;
}

/// Copies `text` to `buffer` from `length` on, and returns where it now ends. What does not fit is cut off.
template <std::size_t room>
std::size_t append(std::array<char, room>& buffer, std::size_t length, const char* text) {
  for (; *text != '\0' && length + 1 < room; ++text) {
    buffer[length++] = *text;
  }
  buffer[length] = '\0';
  return length;
}

}  // namespace ductile::undo::hook
