#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "os/descriptor.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {

/// A file's bytes, or nothing, with errno set, if it cannot be read or is longer than `limit`.
inline std::optional<std::string> read_file(const std::string& path, Bytes limit = 64 * mebibyte) {
  const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 16 * kibibyte> buffer;
  while (file) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size <= 0) {
      return size == 0 ? std::optional(std::move(bytes)) : std::nullopt;
    }
    if (bytes.append(buffer.data(), size).size() > limit) {
      errno = EFBIG;
      break;
    }
  }
  return std::nullopt;
}

/// Like `read_file`, but fails with the cause.
inline std::string read_needed_file(const std::string& path, Bytes limit = 64 * mebibyte) {
  std::optional<std::string> bytes = read_file(path, limit);
  if (!bytes) {
    os::fail_with_errno(fmt::format("read '{}'", path));
  }
  return std::move(*bytes);
}

/// Writes all of `text`, however long that takes. Returns 0, or the errno of the failure.
inline int write_fully(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

/// Like `write_fully`, but fails with the cause.
inline void write_text(const os::Descriptor& file, std::string_view text, const std::string& path) {
  if (const int error = write_fully(file.get(), text); error != 0) {
    errno = error;
    os::fail_with_errno(fmt::format("write to '{}'", path));
  }
}

inline void write_file(const std::string& path, std::string_view text) {
  const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  write_text(os::Descriptor(os::check(::open(path.c_str(), flags, 0666), fmt::format("create '{}'", path))),
             text, path);
}

/// Writes to standard output, or fails with the cause.
inline void print(std::string_view text) {
  fmt::print("{}", text);
  os::check(std::fflush(stdout), "write to standard output");
}

}  // namespace ductile::launcher
