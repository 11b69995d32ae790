#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/ids.hpp"

namespace ductile::launcher {

/// What has come of a stream so far, in enough detail to recognise the stream again.
struct StreamDigest {
  static constexpr Bytes head_size = 256;

  Bytes size = 0;
  /// 64-bit FNV-1a, whose whole state is this number.
  std::uint64_t checksum = 0xcbf29ce484222325;
  std::string head;

  void add(std::string_view bytes) {
    head += bytes.substr(0, head_size - head.size());
    size += bytes.size();
    for (const char byte : bytes) {
      checksum = (checksum ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    }
  }

  bool operator==(const StreamDigest&) const = default;
};

/// Where a checkpoint has found standard input that is a stream. The bytes that mpiexec had received and the
/// rank had not read are in the checkpoint.
struct SavedInput {
  enum class State : std::uint8_t { flowing, idle, typed, ended };

  StreamDigest received;
  /// How many of the received bytes the rank had read.
  Bytes position = 0;
  std::uint64_t unread_checksum = 0;
  State state{};
  /// If the input is a pipe, its name from `identify_pipe`, which is unique across hosts.
  std::string pipe;
};

}  // namespace ductile::launcher
