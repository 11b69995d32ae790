#pragma once

// Whole reads and writes of the files of a checkpoint. Failures name the path.

#include <fcntl.h>
#include <unistd.h>

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "image/checksum.hpp"
#include "os/descriptor.hpp"
#include "os/system_error.hpp"

namespace ductile::image {

[[noreturn]] inline void fail_as_damaged(const std::string& path, std::string_view flaw) {
  fail(ErrorClass::other, "'{}' is damaged: {}", path, flaw);
}

/// The path by which other processes can open a descriptor of this process.
inline std::string path_for_others(const os::Descriptor& file) {
  return fmt::format("/proc/./{}/fd/{}", ::getpid(), file.get());
}

/// A named pipe that has taken the file's place does not block.
inline os::Descriptor open_to_read(const std::string& path) {
  return os::Descriptor(
      os::check(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), fmt::format("open '{}'", path)));
}

inline void read_fully(const os::Descriptor& file, std::uint64_t offset, std::span<std::byte> room,
                       const std::string& path) {
  while (!room.empty()) {
    const ssize_t size = ::pread(file.get(), room.data(), room.size(), static_cast<off_t>(offset));
    if (size < 0) {
      os::fail_with_errno(fmt::format("read '{}'", path));
    } else if (size == 0) {
      fail_as_damaged(path, "it is cut short");
    }
    room = room.subspan(size);
    offset += size;
  }
}

inline void write_fully(const os::Descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
                        const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t size = ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (size < 0) {
      os::fail_with_errno(fmt::format("write '{}'", path));
    }
    bytes = bytes.subspan(size);
    offset += size;
  }
}

/// Reads the whole file. `take` gets each piece in turn, with its offset.
inline Digest read_for_digest(const os::Descriptor& file, const std::string& path, auto take) {
  std::vector<std::byte> buffer(256 * kibibyte);
  std::uint64_t offset = 0;
  return digest_of([&] {
    const ssize_t size = ::pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (size < 0) {
      os::fail_with_errno(fmt::format("read '{}'", path));
    }
    const std::span<const std::byte> piece(buffer.data(), size);
    take(std::exchange(offset, offset + size), piece);
    return piece;
  });
}

inline Digest read_for_digest(const os::Descriptor& file, const std::string& path) {
  return read_for_digest(file, path, [](std::uint64_t /*offset*/, std::span<const std::byte> /*piece*/) {});
}

}  // namespace ductile::image
