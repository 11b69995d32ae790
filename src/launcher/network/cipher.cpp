#include "launcher/network/cipher.hpp"

#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view greeting_magic = "ductile1";
constexpr Bytes greeting_size = greeting_magic.size() + crypto_secretstream_xchacha20poly1305_HEADERBYTES;
constexpr Bytes key_size = crypto_secretstream_xchacha20poly1305_KEYBYTES;
constexpr Bytes frame_overhead = crypto_secretstream_xchacha20poly1305_ABYTES;

const unsigned char* as_chars(const void* bytes) {
  return static_cast<const unsigned char*>(bytes);
}

unsigned char* as_writable_chars(void* bytes) {
  return static_cast<unsigned char*>(bytes);
}

void start_sodium() {
  if (::sodium_init() < 0) {
    fail(ErrorClass::other, "cannot start libsodium");
  }
}

/// What a frame authenticates besides its message.
std::string associated_data(bool is_from_caller, const std::string& receiver_greeting) {
  return (is_from_caller ? 'c' : 'l') + receiver_greeting;
}

}  // namespace

Secret Secret::make() {
  start_sodium();
  Secret secret{std::string(key_size, '\0')};
  ::crypto_secretstream_xchacha20poly1305_keygen(as_writable_chars(secret.bytes.data()));
  return secret;
}

Cipher::Cipher(Secret secret, End end) : secret_(std::move(secret)), end_(end), greeting_(greeting_magic) {
  if (secret_.bytes.size() != key_size) {
    fail(ErrorClass::other, "the job's secret has {} bytes, and not {}", secret_.bytes.size(), key_size);
  }
  start_sodium();
  greeting_.resize(greeting_size);
  ::crypto_secretstream_xchacha20poly1305_init_push(
      &outgoing_, as_writable_chars(&greeting_[greeting_magic.size()]), as_chars(secret_.bytes.data()));
}

void Cipher::seal(std::span<const std::byte> message, std::string& stream) {
  if (message.size() > max_frame) {
    fail(ErrorClass::no_mem, "a message between hosts has {} bytes, and the limit is {}", message.size(),
         max_frame);
  }
  const auto size = static_cast<std::uint32_t>(message.size());
  stream.append(reinterpret_cast<const char*>(&size), sizeof size);
  const Bytes start = stream.size();
  stream.resize(start + size + frame_overhead);
  const std::string data = associated_data(end_ == End::caller, peer_greeting_);
  ::crypto_secretstream_xchacha20poly1305_push(
      &outgoing_, as_writable_chars(&stream[start]), nullptr, as_chars(message.data()), size,
      as_chars(data.data()), data.size(), crypto_secretstream_xchacha20poly1305_TAG_MESSAGE);
}

void Cipher::feed(std::string_view bytes) {
  input_.erase(0, std::exchange(used_, 0));
  input_ += bytes;
}

std::optional<std::string> Cipher::open() {
  if (!is_greeted()) {
    if (!greeting_magic.starts_with(input_.substr(0, greeting_magic.size()))) {
      fail(ErrorClass::other, "the other end does not speak Ductile's protocol");
    }
    if (input_.size() < greeting_size) {
      return std::nullopt;
    }
    used_ = greeting_size;
    peer_greeting_ = input_.substr(0, greeting_size);
    ::crypto_secretstream_xchacha20poly1305_init_pull(
        &incoming_, as_chars(&peer_greeting_[greeting_magic.size()]), as_chars(secret_.bytes.data()));
  }
  const std::string_view rest = std::string_view(input_).substr(used_);
  std::uint32_t size = 0;
  if (rest.size() < sizeof size) {
    return std::nullopt;
  }
  std::memcpy(&size, rest.data(), sizeof size);
  if (size > (is_authenticated_ ? max_frame : max_first_frame)) {
    fail(ErrorClass::other, "the other end has announced a frame of {} bytes", size);
  }
  if (rest.size() < sizeof size + size + frame_overhead) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  const std::string data = associated_data(end_ != End::caller, greeting_);
  if (::crypto_secretstream_xchacha20poly1305_pull(
          &incoming_, as_writable_chars(message.data()), nullptr, nullptr, as_chars(&rest[sizeof size]),
          size + frame_overhead, as_chars(data.data()), data.size()) != 0) {
    fail(ErrorClass::other, "the other end does not know the job's secret");
  }
  is_authenticated_ = true;
  used_ += sizeof size + size + frame_overhead;
  return message;
}

}  // namespace ductile::launcher
