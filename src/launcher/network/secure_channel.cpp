#include "launcher/network/secure_channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace ductile::launcher {

SecureChannel::SecureChannel(EventLoop& loop, os::Descriptor socket, const Secret& secret, Cipher::End end,
                             Callback ready)
    : socket_(std::move(socket)),
      cipher_(secret, end),
      ready_(std::move(ready)),
      output_(cipher_.greeting()) {
  watch_.emplace(loop, socket_.get(), [this] {
    flush();
    // Call a copy, since the callback may replace itself or destroy the channel.
    const Callback callback = ready_;
    callback();
  });
  watch_->wait_for(true, is_blocked_ = true);
}

void SecureChannel::set_listening(bool is_listening) {
  is_listening_ = is_listening;
  if (watch_) {
    watch_->wait_for(is_listening_, is_blocked_);
  }
}

void SecureChannel::send(std::vector<std::byte> message) {
  if (failure_) {
    return;
  }
  if (!cipher_.is_greeted()) {
    return unsealed_.push_back(std::move(message));
  }
  cipher_.seal(message, output_);
  if (!is_blocked_) {
    flush();
  }
}

void SecureChannel::flush() {
  if (failure_) {
    return;
  }
  const ssize_t size =
      output_.empty() ? 0
                      : ::send(socket_.get(), &output_[written_], output_.size() - written_, MSG_NOSIGNAL);
  if (size < 0 && errno != EAGAIN) {
    // Only note the error. Data that has arrived can still be read, and reading then reports the end.
    write_error_ = write_error_ != 0 ? write_error_ : errno;
    written_ = output_.size();
  }
  written_ += std::max<ssize_t>(size, 0);
  if (2 * written_ >= output_.size()) {
    output_.erase(0, std::exchange(written_, 0));
  }
  if (is_blocked_ == output_.empty()) {
    watch_->wait_for(is_listening_, is_blocked_ = !is_blocked_);
  }
}

bool SecureChannel::try_to_read() {
  std::array<char, 64 * kibibyte> buffer;
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size > 0) {
    cipher_.feed({buffer.data(), static_cast<Bytes>(size)});
  } else if (size == 0 || errno != EAGAIN) {
    const int error = size < 0 ? errno : write_error_;
    give_up(error != 0 ? std::strerror(error) : "the connection was closed");
  }
  return size > 0;
}

std::optional<std::string> SecureChannel::receive() {
  std::optional<std::string> message;
  try {
    while (!failure_ && !(message = cipher_.open()) && try_to_read()) {
    }
  } catch (const Error& error) {
    give_up(error.what());
  }
  if (cipher_.is_greeted()) {
    for (std::vector<std::byte>& early : std::exchange(unsealed_, {})) {
      send(std::move(early));
    }
  }
  return message;
}

void SecureChannel::give_up(std::string reason) {
  if (!failure_) {
    failure_ = std::move(reason);
    watch_.reset();
    ::shutdown(socket_.get(), SHUT_RDWR);
  }
}

}  // namespace ductile::launcher
