#pragma once

#include <sodium.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/ids.hpp"

namespace ductile::launcher {

/// What the launcher and the agents of one job know, and nobody else.
struct Secret {
  static Secret make();

  std::string bytes;
};

/// Encrypts and authenticates the messages of one connection under the job's secret. It does no I/O.
///
/// Each direction is a libsodium secretstream, which detects a frame that is altered, dropped, repeated or
/// out of order. An end first sends its greeting, which holds its stream's random header. A frame is then a
/// length and a ciphertext.
///
/// A secretstream alone would accept the replay of a whole stream. So each frame also authenticates the
/// receiver's greeting, which is new on every connection, and the sender's end, so that it cannot be
/// reflected. The first frame in each direction thus proves that its sender knows the secret now.
class Cipher {
 public:
  static constexpr Bytes max_frame = 1024 * mebibyte;
  /// A peer that is not authenticated yet cannot make us hold more than this.
  static constexpr Bytes max_first_frame = 4 * kibibyte;

  enum class End : std::uint8_t { caller, listener };

  Cipher(Secret secret, End end);

  const std::string& greeting() const { return greeting_; }
  /// Whether the peer's greeting has come, which `seal` needs.
  bool is_greeted() const { return !peer_greeting_.empty(); }
  bool is_authenticated() const { return is_authenticated_; }

  /// Appends a frame to the stream.
  void seal(std::span<const std::byte> message, std::string& stream);

  void feed(std::string_view bytes);
  /// The next message, if all of it has been fed. Fails on anything that a holder of the secret would not
  /// send.
  std::optional<std::string> open();

 private:
  using SecretStream = crypto_secretstream_xchacha20poly1305_state;

  Secret secret_;
  End end_;
  std::string greeting_;
  /// Empty until it has come.
  std::string peer_greeting_;
  SecretStream outgoing_{};
  SecretStream incoming_{};
  bool is_authenticated_ = false;
  std::string input_;
  /// How much of the input has been opened.
  Bytes used_ = 0;
};

}  // namespace ductile::launcher
